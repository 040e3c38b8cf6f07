"""Figures that others have published, reproduced from their released files."""

import numpy as np
import pandas as pd
import pytest

from tests.measures.helpers import chaos_nli


@pytest.mark.parametrize(
    ("seed", "ece", "dist_ce", "ent_ce"),
    [
        (0, (0.147, 0.036), (0.259, 0.217), 0.310),
        (1, (0.119, 0.030), (0.249, 0.222), 0.273),
        (2, (0.141, 0.020), (0.261, 0.214), 0.314),
    ],
)
def test_roberta_on_chaos_nli_at_temperatures_one_and_two(load, public_data, seed, ece, dist_ce, ent_ce):
    """Baan et al. (2022)."""
    logits, votes = chaos_nli(public_data, seed)
    for index, temperature in enumerate((1, 2)):
        inputs = {"predictions": logits / temperature, "from_logits": True}
        calibration = load("ece").compute(**inputs, references=votes.argmax(axis=1), n_bins=10)
        alignment = load("human_alignment").compute(**inputs, references=votes)
        assert (calibration["ece"], alignment["dist_ce"]) == pytest.approx((ece[index], dist_ce[index]), abs=5e-4)
        if temperature == 1:
            assert alignment["ent_ce"] == pytest.approx(ent_ce, abs=5e-4)
    assert load("annotation_entropy").compute(references=votes)["mean_entropy"] == pytest.approx(0.798, abs=5e-4)


@pytest.mark.parametrize(
    ("table", "mean"),
    [
        ("snli_std2_test.csv.gz", 1.1873),
        ("snli_std10_test.csv.gz", 0.8510),
        ("snli_shuffled_test.csv.gz", 1.1133),
        ("snli_hypothesis_test.csv.gz", 0.5704),
        ("snli_premise_test.csv.gz", 0.0004),
        ("cola_id_dev_std2.csv", 0.3390),
    ],
)
def test_pvi_of_bert(load, public_data, table, mean):
    """Ethayarajh et al. (2022). Their tables give each label's surprisal under the two models."""
    rows = pd.read_csv(public_data / f"pvi_published/bert-base-cased_{table}")
    model, null = (np.c_[2 ** -rows[column], 1 - 2 ** -rows[column]] for column in ("H_yx", "H_yb"))
    result = load("pvi").compute(predictions=model, references=[0] * len(rows), null_predictions=null)
    assert result["v_information"] == pytest.approx(mean, abs=5e-5)
    np.testing.assert_allclose(result["pvi"], rows["PVI"], atol=1e-5)


@pytest.mark.parametrize(("prior", "expected"), [(None, 176), (1, 183)])
def test_uncertain_labels_of_cifar_10h(load, public_data, prior, expected):
    """Stutz et al. (2023) count 178, by sampling."""
    votes = np.load(public_data / "cifar10/cifar10h-counts.npy")
    certainty = load("annotation_certainty").compute(references=votes, prior=prior)["certainty"]
    assert (np.array(certainty) < 0.99).sum() == expected
