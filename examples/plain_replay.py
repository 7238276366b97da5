"""Prints what the daemon still has of a topic. Usage: plain_replay.py tcp://127.0.0.1:5556 events/door/"""

import json
import sys

import zmq

socket = zmq.Context().socket(zmq.REQ)
socket.connect(sys.argv[1])
request = {"topic": sys.argv[2], "seq": 0}
while True:
    socket.send_json(request)
    messages = socket.recv_json()["messages"]
    if not messages:
        break
    for message in messages:
        print(json.dumps(message))
    request |= {"run": message["run"], "seq": message["seq"] + 1}
