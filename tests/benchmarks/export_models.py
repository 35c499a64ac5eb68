"""Export one Hugging Face model with PyTorch: `export_models.py NAME EXPORTER FILE`. Run by `models.py`."""

import sys

import torch
import transformers


class Logits(torch.nn.Module):
    """A model with tensors for arguments and its first result for an output, as exporters want it."""

    def __init__(self, model, names):
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *tensors):
        return self.model(**dict(zip(self.names, tensors, strict=True)))[0]


def load(name):
    def tokens():
        return torch.ones(2, 16, dtype=torch.int64)

    if "resnet" in name or "vit" in name:
        model = transformers.AutoModelForImageClassification.from_pretrained(name)
        return model, {"pixel_values": torch.zeros(2, 3, 224, 224)}
    if "SmolLM" in name or "gpt2" in name:
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32, use_cache=False)
        return model, {"input_ids": tokens(), "attention_mask": tokens()}
    model = transformers.AutoModel.from_pretrained(name)
    return model, {"input_ids": tokens(), "attention_mask": tokens(), "token_type_ids": tokens()}


def export(name, exporter, path):
    model, inputs = load(name)
    axes = {key: {0: "batch", 1: "sequence"} if x.ndim == 2 else {0: "batch"} for key, x in inputs.items()}
    if exporter == "dynamo":
        options = {"dynamo": True, "optimize": False, "dynamic_shapes": (tuple(axes.values()),)}
    else:
        options = {"dynamo": False, "dynamic_axes": axes, "opset_version": 17}
    wrapped = Logits(model, list(inputs)).eval()
    torch.onnx.export(
        wrapped, tuple(inputs.values()), path, input_names=list(inputs), output_names=["output"], **options
    )


if __name__ == "__main__":
    export(*sys.argv[1:])
