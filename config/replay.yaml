# Replays a recording as fast as a subscriber can take it, loses no message, and exits at its end:
#   hogd run config/replay.yaml &
#   hogd tail

publish:
  wait_for_subscribers: 1         # read no frame until someone listens, and never outrun them

streams:
  plaza:
    source: ${RECORDING:-../daemon/hogd/demo/plaza.mp4}   # the environment's RECORDING, or the bundled clip
    pace: fast
    min_height: 56
