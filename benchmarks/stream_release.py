"""Times the frames that benchmarks/stream_runs.py sends, with release 0.1.0 on the path."""

import pickle
import sys
import time

from hogd.stream_analysis import StreamAnalysis
from hogd.values import Frame

from hogd.config.loading import make_stream
from hogd.engine.engine import Engine
from hogd.engine.self_test import first_working_device


def main() -> None:
    device, keys = pickle.load(sys.stdin.buffer)
    engine = Engine(first_working_device(device))
    analysis = StreamAnalysis(make_stream(source="camera.mp4", health=False, **keys), engine.device)
    while sys.stdin.buffer.peek(1):
        frames = [Frame(*fields) for fields in pickle.load(sys.stdin.buffer)]
        clock, processor = time.perf_counter(), time.process_time()
        for frame in frames:
            engine.submit(analysis.settings, [analysis.job(frame)])
            analysis.finish(frame, engine.collect()[0])
        seconds = (time.perf_counter() - clock, time.process_time() - processor)
        pickle.dump((seconds[0] / len(frames), seconds[1] / len(frames)), sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    main()
