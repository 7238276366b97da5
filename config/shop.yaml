# A shop with two doors, a till and a stock room: occupancy, alerts, Home Assistant, a webhook and evidence.
#
# Install:  pip install '.[mqtt]'
# Secrets:  cameras.password, mqtt.password and hook.key, beside this file (docs/webhooks.md makes a key)
# Reports:  hogd report shop.yaml --since 7d -o week.html

timezone: Europe/Berlin

store:
  path: shop.db
  retention_days: 90
  snapshots: true

web: on

x-camera: &camera
  username: viewer
  password_file: cameras.password
  max_fps: 10
  pictures: blurred               # customers are hidden in every picture that leaves the daemon

streams:
  front:
    <<: *camera
    source: rtsp://front.example/live
    lines:
      door: {from: [0.5, 0.05], to: [0.5, 1]}
  side:
    <<: *camera
    source: rtsp://side.example/live
    lines:
      door: {from: [0.5, 0.05], to: [0.5, 1]}
  till:
    <<: *camera
    source: rtsp://till.example/live
    zones:
      queue: {polygon: [[0.1, 0.5], [0.9, 0.5], [0.9, 1], [0.1, 1]]}    # its visits are the report's waits
  stock-room:
    <<: *camera
    source: rtsp://stock.example/live
    pictures: full                # a clip cannot be blurred
    zones:
      floor: {polygon: [[0, 0.4], [1, 0.4], [1, 1], [0, 1]]}

areas:
  shop:
    doors:
      - {stream: front, line: door, in: right}
      - {stream: side, line: door, in: left}
    reset_at: "04:00"             # so that a miscount lasts a day at most

x-closed: &closed ["mon-sat 19:30-07:00", "sun", "mon 00:00-07:00"]

rules:
  long-queue:
    when: {stream: till, zone: queue, above: 2}
    for: 15
    cooldown: 300
  still-inside:
    when: {area: shop, above: 0}
    during: ["mon-sat 19:30-21:00"]
  intruder:
    when: {stream: stock-room, zone: floor, above: 0}
    for: 2
    during: *closed
    cooldown: 60
    clip: {before: 5, after: 10}
  camera-covered:
    when: {stream: stock-room, event: camera_covered}
  camera-dead:
    when: {stream: stock-room, event: camera_down}
    for: 30

mqtt:                             # Home Assistant finds each camera, the area and the alerts by itself
  url: mqtt://homeassistant.local:1883
  username: hogd
  password_file: mqtt.password

webhooks:
  security:
    url: https://hooks.example/alarm
    secret_file: hook.key
