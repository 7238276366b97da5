# A starting point: one camera, published on this machine only.
# `hogd check hogd.yaml` tests it, and `hogd run hogd.yaml` runs it. docs/config-reference.md lists every key.

device: auto                      # auto, cpu, gpu, or part of a name from `hogd devices`

publish:
  bind: tcp://127.0.0.1:5555      # `hogd tail` prints what is published here

# web:                            # a live page at http://127.0.0.1:8080/, on which to draw lines and zones

# store:                          # keeps events, for `hogd events`
#   path: /var/lib/hogd/events.db

streams:
  door:                           # the name in topics and messages
    source: rtsp://camera.example/live    # or /dev/video0, or a recording
    # username: viewer
    # password: ${DOOR_PASSWORD}  # from the environment
    min_height: 96                # the smallest person to look for, in pixels; larger is faster
    max_fps: 10                   # enough to track people who walk
