"""A temperature folded into the head."""

import pytest
import torch
import transformers
from peft import LoraConfig, get_peft_model

import hf_difficulty as hd
from tests.training.helpers import SIZES, assert_same_weights, make_bert

TOKENS = torch.tensor([[5, 6, 7, 2], [9, 10, 11, 2]])


def make_model(name, **config):
    torch.manual_seed(0)
    kind = getattr(transformers, f"{name.partition('For')[0]}Config")
    return getattr(transformers, name)(kind(**SIZES, **config)).eval()


@pytest.mark.parametrize(
    ("name", "config", "inputs"),
    [
        ("RobertaForSequenceClassification", {}, {"input_ids": TOKENS}),
        ("DistilBertForSequenceClassification", {"num_labels": 16}, {"input_ids": TOKENS}),  # as wide as its layers
        ("LlamaForSequenceClassification", {}, {"input_ids": TOKENS}),
        ("BertForMultipleChoice", {}, {"input_ids": TOKENS[None]}),
        ("ViTForImageClassification", {"image_size": 8, "patch_size": 4}, {"pixel_values": torch.rand(2, 3, 8, 8)}),
    ],
)
def test_a_reloaded_model_divides_its_logits(tmp_path, name, config, inputs):
    model = make_model(name, **config)
    before = model(**inputs).logits
    hd.apply_temperature(hd.apply_temperature(model, 1.5), 1.2).save_pretrained(tmp_path)
    reloaded = type(model).from_pretrained(tmp_path)
    torch.testing.assert_close(reloaded(**inputs).logits, before / 1.8)
    assert reloaded.config.folded_temperature == pytest.approx(1.8)


def test_half_precision_and_adapters():
    lora = LoraConfig(task_type="SEQ_CLS", target_modules=["query"], init_lora_weights=False)
    for model in (make_bert().bfloat16().eval(), get_peft_model(make_bert(), lora).eval()):
        before = model(input_ids=TOKENS).logits
        torch.testing.assert_close(
            hd.apply_temperature(model, 1.7)(input_ids=TOKENS).logits, before / 1.7, atol=0.02, rtol=0
        )


def test_a_head_that_does_not_scale_is_refused_and_left_alone():
    model, untouched = make_bert(), make_bert()
    model.classifier.register_forward_hook(lambda _, __, logits: logits.tanh())
    with pytest.raises(hd.DifficultyError, match="do not scale"):
        hd.apply_temperature(model, 1.01)
    assert_same_weights(model, untouched)
    assert model.training
    with pytest.raises(hd.DifficultyError, match="above 0"):
        hd.apply_temperature(untouched, 0)
    with pytest.raises(hd.DifficultyError, match="sigmoid"):
        hd.apply_temperature(make_bert(problem_type="multi_label_classification"), 2)
