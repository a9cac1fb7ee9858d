"""The entailment models that pentad ships an adapter and a calibration for."""

from pathlib import Path

ENGLISH = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
ENGLISH_LARGE = "MoritzLaurer/deberta-v3-large-zeroshot-v2.0"
MULTILINGUAL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"

# A calibration holds for the weights that it was measured on, so these are the ones fetched.
REVISIONS = {
    ENGLISH: "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8",
    ENGLISH_LARGE: "cf44676c28ba7312e5c5f8f8d2c22b3e0c9cdae2",
    MULTILINGUAL: "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
}

# The file in adapters/ that is added to each model's weights. training/ makes them.
ADAPTERS = {ENGLISH: "english", ENGLISH_LARGE: "english-large", MULTILINGUAL: "multilingual"}


def adapter_of(model: str) -> Path | None:
    name = ADAPTERS.get(model)
    return Path(__file__).with_name("adapters") / f"{name}.safetensors" if name else None


def model_for(setting: str, language: str) -> str | None:
    """The model of `local`, `local-large` or `local:MODEL`. None for any other verifier."""
    kind, _, model = setting.partition(":")
    english = {"local": ENGLISH, "local-large": ENGLISH_LARGE}.get(kind)
    return english and (model or (english if language == "en" else MULTILINGUAL))
