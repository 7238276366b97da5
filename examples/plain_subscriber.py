"""Prints how many are in each frame, with ZeroMQ alone. Usage: plain_subscriber.py tcp://127.0.0.1:5555"""

import json
import sys

import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.connect(sys.argv[1])
socket.subscribe("frames/")
while True:
    topic, body = socket.recv_multipart()
    print(topic.decode(), len(json.loads(body)["detections"]), flush=True)
