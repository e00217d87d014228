from pathlib import Path
from typing import Any

import cv2


def run(model: str, feeds: dict[str, Any]) -> list[Any]:
    if not hasattr(cv2.dnn, "readNetFromCaffe"):
        raise ImportError("only OpenCV 4 reads Caffe models")
    (weights,) = (path for path in Path(model).parent.iterdir() if path != Path(model))
    net = cv2.dnn.readNetFromCaffe(model, str(weights))
    for name, array in feeds.items():
        net.setInput(array, name)
    return list(net.forward(net.getUnconnectedOutLayersNames()))
