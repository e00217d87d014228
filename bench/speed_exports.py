"""The speed benchmark's models that PyTorch exports."""

from pathlib import Path
from typing import Any

import numpy as np
from accuracy_models import from_timm
from numpy.typing import NDArray

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TOKENS = 128


def save(network: Any, example: Any, path: Path) -> None:
    import torch

    path.parent.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(network.eval(), (example,), path, dynamo=False, opset_version=17)


def untrained(name: str, path: Path, corpus: Path) -> Path:
    """A timm network with seeded random weights, so that no download is needed."""
    if path.exists():
        return path
    import timm
    import torch

    torch.manual_seed(0)
    network = timm.create_model(name, exportable=True)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            # With half of all units off, a random network amplifies rounding at every layer.
            torch.nn.init.uniform_(layer.weight, 0.5, 1.0)
            torch.nn.init.uniform_(layer.bias, 0.5, 1.5)
    files = sorted((corpus / "imagenet/calibration").glob("*.jpg"))[:32]
    pictures = torch.from_numpy(np.vstack([from_timm(name, "").prepared(f)[0] for f in files]))
    with torch.no_grad():
        network.train()(pictures)  # Sets the statistics of the batch normalizations.
    save(network, pictures[:1], path)
    return path


def save_transformer(network: Any, example: Any, outputs: list[str], path: Path) -> None:
    import torch

    forward = network.forward

    def plain(x: Any) -> tuple[Any, ...]:
        # A mask that follows from the tokens keeps the model to one input.
        mask = {} if torch.is_floating_point(x) else {"attention_mask": (x > 0).long()}
        return tuple(map(forward(x, **mask).get, outputs))

    network.forward = plain
    save(network, example, path)


def dinov2(path: Path) -> None:
    import torch
    import transformers

    network = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    save_transformer(network, torch.zeros(1, 3, 224, 224), ["pooler_output"], path)


def detr(path: Path) -> None:
    import torch
    import transformers

    network = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    save_transformer(network, torch.zeros(1, 3, 640, 640), ["logits", "pred_boxes"], path)


def minilm(path: Path) -> None:
    import torch
    import transformers

    network = transformers.AutoModel.from_pretrained(MINILM)
    save_transformer(network, torch.from_numpy(tokens()[:1]), ["last_hidden_state"], path)


def tokens() -> NDArray[np.int64]:
    """The paragraphs of our licence, padded."""
    import transformers

    paragraphs = Path("LICENSE").read_text().split("\n\n")
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)
    found = tokenizer(paragraphs, padding="max_length", truncation=True, max_length=TOKENS)
    return np.array(found["input_ids"], np.int64)
