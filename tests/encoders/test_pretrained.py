"""Tiny models of each library, made here, give the features of that library's usual code."""

import json
import os
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from dendsom_avalanche import extract_features
from dendsom_avalanche.errors import InputError

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "red", "green", "blue", "cat", "dog"]
TEXTS = ["red cat", "a green dog and a blue cat", "dog", "red cat", "blue " * 100]
SIZES = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 8,
}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    import timm
    import transformers as hf
    from sentence_transformers import SentenceTransformer

    root = tmp_path_factory.mktemp("models")
    torch.manual_seed(0)
    arguments = {"channels": [8, 8, 16, 16]}
    resnet = timm.create_model("test_resnet", **arguments)
    for module in resnet.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            for values in module.weight, module.bias, module.running_mean, module.running_var:
                values.data.uniform_(0.5, 1)
    resnet.pretrained_cfg |= {"input_size": (3, 48, 48), "crop_pct": 0.8, "std": (0.2, 0.3, 0.4)}
    timm.models._hub.save_for_hf(
        resnet, root / "timm", model_args=arguments, safe_serialization=True
    )
    vit = hf.ViTForImageClassification(hf.ViTConfig(image_size=16, patch_size=8, **SIZES))
    vit.save_pretrained(root / "vit")
    hf.ViTImageProcessor(size={"height": 16, "width": 16}).save_pretrained(root / "vit")
    config = hf.BertConfig(vocab_size=len(WORDS), max_position_embeddings=32, **SIZES)
    hf.BertModel(config).save_pretrained(root / "bert")
    hf.BertTokenizer({word: i for i, word in enumerate(WORDS)}).save_pretrained(root / "bert")
    SentenceTransformer(str(root / "bert"), device="cpu").save(
        str(root / "sentence"), create_model_card=False
    )
    return root


@pytest.fixture
def photos(tmp_path):
    random, paths = np.random.default_rng(0), []
    for number, shape in enumerate([(40, 70, 3), (90, 30, 3), (20, 20)]):
        paths.append(tmp_path / f"{number}.png")
        Image.fromarray(random.integers(256, size=shape, dtype=np.uint8)).save(paths[-1])
    return paths


def opened(paths):
    return [Image.open(path).convert("RGB") for path in paths]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@torch.no_grad()
def test_timm(models, photos, device):
    import timm

    model = timm.create_model(f"local-dir:{models / 'timm'}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    maps = model.forward_features(torch.stack(list(map(transform, opened(photos)))))
    features = extract_features(models / "timm", images=photos, device=device)
    assert features == pytest.approx(model.forward_head(maps, pre_logits=True).numpy(), rel=1e-4)


@torch.no_grad()
def test_a_vit_gives_its_class_token_and_not_an_untrained_pooler(models, photos):
    import transformers as hf

    pixels = hf.AutoImageProcessor.from_pretrained(models / "vit")(
        opened(photos), return_tensors="pt"
    )
    expected = hf.AutoModel.from_pretrained(models / "vit")(**pixels).last_hidden_state[:, 0]
    assert extract_features(models / "vit", images=photos) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", ["bert", "sentence"])
def test_text_is_truncated_and_pooled_without_its_padding(models, name):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(str(models / "sentence"), device="cpu")
    expected = model.encode(TEXTS, batch_size=1)
    assert extract_features(models / name, texts=TEXTS) == pytest.approx(expected, abs=1e-5)


def test_bfloat16_is_close_and_has_a_cache_of_its_own(models, photos, monkeypatch):
    from dendsom_avalanche.encoders import extraction

    options = {"images": photos, "device": "cpu"}
    full = extract_features(models / "timm", **options)
    monkeypatch.setattr(extraction, "cpu_has_bfloat16", lambda: False)
    with pytest.raises(InputError, match="this processor lacks bfloat16"):
        extract_features(models / "timm", precision="bfloat16", **options)
    monkeypatch.setattr(extraction, "cpu_has_bfloat16", lambda: True)
    half = extract_features(models / "timm", precision="bfloat16", **options)
    assert 0 < np.linalg.norm(half - full) < 0.03 * np.linalg.norm(full)


def test_the_cache_goes_by_the_preprocessing_and_the_weights(models, photos, tmp_path, capsys):
    from safetensors.torch import load_file, save_file

    first = extract_features(models / "timm", images=photos)
    folder = shutil.copytree(models / "timm", tmp_path / "copy")
    assert np.array_equal(extract_features(folder, images=photos), first)
    assert capsys.readouterr().err.count("Computed") == 1

    edit(folder / "config.json", lambda config: config["pretrained_cfg"].update(crop_pct=0.5))
    cropped = extract_features(shutil.copytree(folder, tmp_path / "cropped"), images=photos)
    weights = load_file(folder / "model.safetensors")
    save_file(weights | {"bn1.bias": weights["bn1.bias"] + 1}, folder / "model.safetensors")
    shifted = extract_features(folder, images=photos)
    assert not np.allclose(first, cropped)
    assert not np.allclose(cropped, shifted)


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def only_a_pickle(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")


def remote_code(folder):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    edit(folder / "config.json", lambda c: c.update(model_type="own", auto_map=classes))


def more_layers(folder):
    edit(folder / "config.json", lambda config: config.update(num_hidden_layers=2))


def outside(folder):
    edit(folder / "modules.json", lambda modules: modules[1].update(path=".."))


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("bert", only_a_pickle, "has no safetensors weights, and pickles are not read"),
        ("bert", remote_code, "custom code"),
        ("bert", more_layers, "its weights lack encoder.layer.1"),
        ("sentence", more_layers, "its weights lack encoder.layer.1"),
        ("sentence", outside, "lies outside its folder"),
        ("bert", lambda f: (f / "tokenizer.json").unlink(), "no tokenizer's files"),
        ("bert", lambda f: (f / "config.json").unlink(), "has no config.json"),
        ("bert", lambda f: (f / "config.json").write_text("{}"), "no model of timm"),
        ("bert", lambda f: (f / "model.safetensors").write_bytes(b"0"), "failed: Safetensor"),
        ("timm", lambda _: None, "it takes images, and the samples are text"),
        ("vit", lambda _: None, "it takes no text"),
    ],
)
def test_a_model_that_cannot_be_used(models, tmp_path, name, damage, message):
    damage(folder := shutil.copytree(models / name, tmp_path / name))
    with pytest.raises(InputError, match=message) as raised:
        extract_features(folder, texts=TEXTS)
    assert "\n" not in str(raised.value)
    assert not (folder / "ran").exists()


@pytest.mark.parametrize("name", ["bert", "sentence"])
def test_a_model_of_text_refuses_images(models, photos, name):
    with pytest.raises(InputError, match="it takes no images"):
        extract_features(models / name, images=photos)


def test_a_model_that_cannot_be_found(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="cannot get the model no/such from the Hugging Face Hub"):
        extract_features("no/such", texts=TEXTS)
    with pytest.raises(InputError, match=r"the model \./nowhere is not a folder"):
        extract_features("./nowhere", texts=TEXTS)


def test_a_suite_file_names_a_folder_beside_it(models, dendsom):
    shutil.copytree(models / "sentence", dendsom.folder / "study/model")
    rows = [f"{'red ' * n}{pet},{pet}" for n in range(10) for pet in ("cat", "dog")]
    (dendsom.folder / "study/pets.csv").write_text("\n".join(["text,label", *rows]))
    (dendsom.folder / "study/s.toml").write_text('datasets = "pets.csv"\nfeatures = "model"')
    dendsom("run study/s.toml --method slda --scenario class")
    [row] = dendsom.rows()
    assert (row["features"], float(row["accuracy"])) == ("model/", 100)


@pytest.mark.skipif(
    not os.environ.get("DENDSOM_TEST_HUB"), reason="set DENDSOM_TEST_HUB=1 to download"
)
def test_a_real_model_from_the_hub():
    texts = ["I lost my card", "My bank card is missing", "Will it rain tomorrow?"]
    features = extract_features("sentence-transformers/all-MiniLM-L6-v2", texts=texts)
    cosines = features @ features.T
    assert features.shape == (3, 384)
    assert cosines.diagonal() == pytest.approx(1, abs=1e-5)
    assert cosines[0, 1] > 0.6 > 0.2 > cosines[0, 2]
