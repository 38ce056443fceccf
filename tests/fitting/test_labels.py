import string

import pytest

from oddsmith import OddsmithError
from oddsmith.fitting.labels import choose_classes
from oddsmith.fitting.options import Options


def choose(labels, ordered=False, **options):
    numeric = not isinstance(labels[0], str)
    counts = {str(label): 5 + index for index, label in enumerate(labels)}
    return choose_classes("y", counts, Options.from_keywords(options), numeric=numeric, ordered=ordered)


@pytest.mark.parametrize(
    ("labels", "event"),
    [
        ([0, 1], "1"),
        ([-1, 1], "1"),
        (["Yes", "no"], "Yes"),
        (["否", "是"], "是"),
        (["case", "control"], "case"),
        (["Abnormal", "Normal"], "Abnormal"),
        (["Positive", "negative"], "Positive"),
        (["alive", "dead"], "dead"),
    ],
)
def test_a_known_pair_needs_no_note(labels, event):
    assert choose(labels)[2:] == (event, ())


@pytest.mark.parametrize("labels", [[1, 2], ["F", "M"], [0.5, 7.25]])
def test_otherwise_the_last_label_is_the_event_with_a_note(labels):
    classes = choose(labels)
    assert classes.positive == str(labels[1])
    assert "positive=" in classes.notes[0].message


@pytest.mark.parametrize(
    ("labels", "wanted", "event"),
    [([0, 1], 0, "0"), ([1, 2], 1.0, "1"), (["false", "true"], False, "false"), (["No", "Yes"], "no", "No")],
)
def test_positive_is_found_however_it_is_typed(labels, wanted, event):
    classes = choose(labels, positive=wanted)
    assert (classes.positive, classes.labels) == (event, tuple(map(str, labels)))


@pytest.mark.parametrize(
    "labels",
    [[0, 1, 2], [-1, 0, 1], ["a", "b", "c"], ["negative", "neutral", "positive"], list(string.ascii_uppercase)],
)
def test_many_classes(labels):
    assert choose(labels).family == "multinomial"


@pytest.mark.parametrize(
    ("labels", "options", "words"),
    [
        ([1], {}, "one class"),
        (["no", "yes", "yse"], {}, r'"yse" \(7 rows\)'),
        ([0, 1, 9], {}, "yes/no pair"),
        ([1.5, 2.5, 3.5], {}, "measurements"),
        (list(range(51)), {}, "39 more"),
        (["a", "b", "c"], {"family": "binary"}, "two labels"),
        (["a", "b", "c"], {"positive": "a"}, "Leave positive out"),
        (["a", "b"], {"positive": "c"}, "not a label"),
        (["high", "low", "mid"], {"family": "ordinal"}, "no order"),
        (["high", "low", "mid"], {"family": "ordinal", "order": ["low", "high"]}, 'lacks.*"mid"'),
        (["high", "low"], {"family": "ordinal", "order": ["low", "high", "LOW"]}, "twice"),
    ],
)
def test_doubtful_targets_are_refused(labels, options, words):
    with pytest.raises(OddsmithError, match=words):
        choose(labels, **options)


def test_order_passes_over_labels_that_no_row_has():
    assert choose(["high", "low"], family="ordinal", order=["low", "mid", "high"]).labels == ("low", "high")
