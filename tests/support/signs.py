"""Generated pictures of a thing that is no person: a ring with a cross in it, among other shapes."""

import json

import cv2
import numpy as np

WIDTH, HEIGHT = 160, 120


def clutter(random):
    image = cv2.resize(random.integers(70, 190, (4, 5), np.uint8), (WIDTH, HEIGHT))
    for _ in range(4):
        first, second = random.integers(0, (WIDTH, HEIGHT), (2, 2)).tolist()
        cv2.line(image, first, second, int(random.integers(256)), 2)
    cv2.circle(image, first, int(random.integers(12, 25)), int(random.integers(256)), -1)
    return image


def picture_with_sign(random):
    image, radius = clutter(random), int(random.integers(16, 27))
    x, y = random.integers(radius, (WIDTH - radius, HEIGHT - radius)).tolist()
    cv2.circle(image, (x, y), radius, 240, -1)
    cv2.circle(image, (x, y), radius - 2, 20, 3)
    for dx, dy in ((radius // 2, 0), (0, radius // 2)):
        cv2.line(image, (x - dx, y - dy), (x + dx, y + dy), 20, 3)
    return image, (x - radius, y - radius, 2 * radius, 2 * radius)


def write_signs(folder, layout, count=40, seed=0):
    """Writes the pictures, with `coco`, `yolo` or `mot` labels or as `crops`. Returns their boxes."""
    random = np.random.default_rng(seed)
    pictures = folder / "img1" if layout == "mot" else folder
    pictures.mkdir(parents=True)
    boxes = []
    for number in range(count):
        image, (x, y, side, _) = picture_with_sign(random)
        boxes.append((x, y, side, side))
        if layout == "crops":
            margin = side // 8
            image = np.pad(image, margin, "reflect")[y : y + side + 2 * margin, x : x + side + 2 * margin]
        elif layout == "yolo":
            fractions = np.array([x + side / 2, y + side / 2, side, side]) / (2 * [WIDTH, HEIGHT])
            (folder / f"{number}.txt").write_text(f"0 {' '.join(map(str, fractions))}\n")
        cv2.imwrite(str(pictures / f"{number}.png"), image)
    if layout == "mot":
        rows = (f"{n},{n},{x},{y},{width},{height},1\n" for n, (x, y, width, height) in enumerate(boxes, 1))
        (folder / "gt.txt").write_text("".join(rows))
    elif layout == "coco":
        _write_coco(folder / "labels.json", boxes)
    return np.array(boxes, float)


def write_clutter(folder, count=20):
    random = np.random.default_rng(1)
    folder.mkdir()
    for number in range(count):
        cv2.imwrite(str(folder / f"{number}.png"), clutter(random))


def _write_coco(path, boxes):
    signs = [{"image_id": n, "category_id": 1, "bbox": box} for n, box in enumerate(boxes)]
    labels = {
        "images": [{"id": n, "file_name": f"{n}.png"} for n in range(len(boxes))],
        "categories": [{"id": 1, "name": "sign"}, {"id": 2, "name": "corner"}],
        "annotations": [*signs, {"image_id": 0, "category_id": 2, "bbox": [0, 0, 9, 9]}],
    }
    path.write_text(json.dumps(labels))
