"""Stands in for an RDK board: does what a bundle's YAML files say, with OpenCV and ONNX Runtime."""

import cv2
import numpy as np
import yaml
from bundles import manifest_of, run_chain, run_segment

TO_NHWC, TO_NCHW = (0, 2, 3, 1), (0, 3, 1, 2)


def npu_segments(bundle):
    return [segment for segment in manifest_of(bundle)["segments"] if segment["device"] == "npu"]


def config_of(bundle, segment=None):
    """The keys of all sections together."""
    file = (bundle / (segment or npu_segments(bundle)[0])["file"]).with_suffix(".yaml")
    sections = yaml.safe_load(file.read_text()).values()
    return {key: value for section in sections for key, value in section.items()}


def item_of(config, key, index):
    return config[key].split(";")[index]


def to_nv12(rgb, video):
    height, width, _ = rgb.shape
    if video:
        planes = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
        luma, chroma = planes[:height], planes[height:].reshape(2, -1).T
    else:
        full = cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb)
        luma, chroma = full[..., 0], full[::2, ::2, :0:-1]
    return np.concatenate([luma, chroma.reshape(-1, width)])


def nv12_to_yuv444(frame):
    height, width = len(frame) * 2 // 3, frame.shape[1]
    chroma = frame[height:].reshape(height // 2, width // 2, 2).repeat(2, 0).repeat(2, 1)
    return np.dstack([frame[:height], chroma])


def from_nv12(frame, video):
    if video:
        return cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12)
    return cv2.cvtColor(nv12_to_yuv444(frame)[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)


def in_color(rgb, color):
    """[H,W,C]."""
    if color == "gray":
        return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)[..., None]
    return rgb[..., ::-1] if color == "bgr" else rgb


def supplied(rgb, tensor):
    """What an application gives for this entry of `device_io`."""
    picture = tensor["picture"]
    if picture["format"] == "nv12":
        return to_nv12(rgb, picture["range"] == "video")
    pixels = in_color(rgb, picture["format"])[None].astype(np.int32)
    pixels = pixels.transpose(TO_NCHW) if tensor["layout"] == "nchw" else pixels
    assert list(pixels.shape) == tensor["shape"]
    offset = tensor["quantization"]["zero_point"] if tensor["quantization"] else 0
    return (pixels + offset).astype(tensor["dtype"])


def preprocessed(data, config, index):
    """What the chip makes of it."""
    fed, trained = (item_of(config, f"input_type_{end}", index) for end in ("rt", "train"))
    if fed == "nv12":
        video = item_of(config, "input_space_and_range", index) == "bt601_video"
        pixels = in_color(from_nv12(data, video), trained)[None]
    else:
        pixels = data + 128.0 if data.dtype == np.int8 else data
        usual = "NCHW" if fed == "gray" else "NHWC"
        layout = item_of(config, "input_layout_rt", index) if "input_layout_rt" in config else usual
        pixels = pixels.transpose(TO_NHWC) if layout == "NCHW" else pixels
        pixels = pixels if fed == trained else pixels[..., ::-1]
    assert item_of(config, "norm_type", index) == "data_mean_and_scale"
    mean, scale = (
        np.float32(item_of(config, key, index).split()) for key in ("mean_value", "scale_value")
    )
    values = ((pixels - mean) * scale).astype(np.float32)
    if item_of(config, "input_layout_train", index) == "NCHW":
        values = values.transpose(TO_NCHW)
    assert "x".join(map(str, values.shape)) == item_of(config, "input_shape", index)
    return values


def run_on_board(bundle, feeds, pictures):
    """The model's outputs. `pictures` has a list of resized RGB pictures for some of its inputs."""
    replaced = {file for one in npu_segments(bundle) for file in one["device_io"]["replaces"]}

    def run(bundle, segment, tensors):
        if segment["file"] in replaced:
            return {}
        made = {}
        for index, tensor in enumerate(segment.get("device_io", {}).get("inputs", [])):
            config = config_of(bundle, segment)
            assert item_of(config, "input_name", index) == tensor["name"]
            if item_of(config, "input_type_rt", index) != "featuremap":
                items = [supplied(rgb, tensor) for rgb in pictures[tensor["picture"]["input"]]]
                made[tensor["name"]] = np.concatenate(
                    [preprocessed(data, config, index) for data in items]
                )
            else:
                assert tensor["picture"] is None
        return run_segment(bundle, segment, tensors | made)

    tensors = run_chain(bundle, feeds, run)
    return [tensors[port["name"]] for port in manifest_of(bundle)["outputs"]]


def calibration_of(bundle, segment=None, index=0):
    """One input's samples, read as the vendor's compiler reads them."""
    config = config_of(bundle, segment)
    files = sorted((bundle / item_of(config, "cal_data_dir", index)).iterdir())
    shape = [int(size) for size in item_of(config, "input_shape", index).split("x")]
    if config["march"].startswith("nash"):
        return [np.load(file) for file in files]
    dtype = item_of(config, "cal_data_type", index)
    return [np.fromfile(file, dtype).reshape(shape) for file in files]
