import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import veilcam
from veilcam.data import QUESTIONS, Exchange, read_exchanges, read_table, recognised
from veilcam.tasks.describe._answer_scores import rouge_l


def exchanges(tmp_path, text, abnormal=()):
    (tmp_path / "labels.csv").write_text(text, encoding="utf-8")
    return read_exchanges(read_table(tmp_path / "labels.csv"), abnormal)


@pytest.mark.parametrize(
    ("kind", "wordings"),
    {
        "anomaly": ["anomaly", "is anything abnormal", "Is there anything unusual going on?"],
        "count": [
            "count",
            "How many people are in it?",
            "HOW MANY PEOPLE can you see in this image",
        ],
        "scene": ["scene", "which scene", "What's the scene in this photo?"],
        "activity": [
            "activity",
            "What activity?",
            "What is happening?",
            "What activity is happening in the room?",
        ],
        "free": [
            "How many people are sitting?",
            "Is nothing abnormal?",
            "Are there people?",
            "Is there any activity?",
        ],
    }.items(),
)
def test_the_fixed_questions_are_known_in_other_words(kind, wordings):
    for wording in [*wordings, *filter(None, [QUESTIONS.get(kind)])]:
        assert recognised(wording) == (kind, QUESTIONS.get(kind, wording))


def test_a_spreadsheet_gives_the_same_answers_as_a_clean_table(tmp_path):
    clean = exchanges(tmp_path, "path,label,abnormal,people,scene\na.png,fall,yes,2,Küche\n")
    saved = (
        "\ufeffMy rooms\r\nPath;Label; Abnormal ;People;SCENE\r\n;;;;\r\na.png;fall;TRUE;2,0;Küche"
    )
    assert exchanges(tmp_path, saved) == clean
    assert [(one.kind, one.answer) for one in clean[0]] == [
        ("anomaly", "yes"),
        ("count", "2"),
        ("scene", "Küche"),
        ("activity", "fall"),
    ]


def test_own_questions_are_kept_and_fixed_ones_among_them_are_typed(tmp_path):
    rows = 'a.png,Is the door  open?,"No, it\nis shut"\na.png,how many people,03\n'
    assert exchanges(tmp_path, f"path,question,answer\n{rows}") == [
        [Exchange("free", "Is the door open?", "No, it is shut")],
        [Exchange("count", QUESTIONS["count"], "3")],
    ]


def test_labels_can_stand_for_the_abnormal_column(tmp_path):
    table = "path,label\na.png,kick\nb.png,hug\n"
    assert [row[0].answer for row in exchanges(tmp_path, table, ["kick"])] == ["yes", "no"]
    with pytest.raises(veilcam.InputError, match=r"no label 'Kick'.*'hug', 'kick'"):
        exchanges(tmp_path, table, ["Kick"])


def test_every_bad_row_is_listed_at_once(tmp_path):
    rows = [
        "maybe,,,",
        ",12,,",
        ",1.5,,",
        ",,Why?,",
        ",,,",
        "yes,,anomaly,no",
        ",1.000,,",
        "no,0,,",
    ]
    table = "path,abnormal,people,question,answer\n" + "".join(
        f"{number}.png,{row}\n" for number, row in enumerate(rows)
    )
    with pytest.raises(veilcam.InputError, match="7 bad rows") as refused:
        exchanges(tmp_path, table)
    causes = [
        "yes or no",
        "0 to 9",
        "0 to 9",
        "answer is empty",
        "no question",
        "two ways",
        "0 to 9",
    ]
    for line, (said, cause) in enumerate(
        zip(str(refused.value).splitlines()[1:], causes, strict=True)
    ):
        assert f"line {line + 2}:" in said and cause in said


def test_a_table_with_nothing_to_describe_says_which_columns_it_needs(tmp_path):
    with pytest.raises(veilcam.InputError, match="abnormal, people, scene, label, or question"):
        exchanges(tmp_path, "path,subject\na.png,ann\n")


def common_length(one, other):
    if not one or not other:
        return 0
    if one[0] == other[0]:
        return 1 + common_length(one[1:], other[1:])
    return max(common_length(one[1:], other), common_length(one, other[1:]))


sentences = st.lists(st.sampled_from(["a", "fall", "küche", "洗手"]), min_size=1, max_size=5)


@settings(deadline=None, derandomize=True)
@given(sentences, sentences)
def test_rouge_l_is_its_definition_in_any_script(truth, said):
    expected = 2 * common_length(truth, said) / (len(truth) + len(said))
    assert rouge_l(" ".join(truth), " ".join(said).upper() + ".") == pytest.approx(expected)


def test_rows_about_one_picture_must_agree(tmp_path):
    with pytest.raises(veilcam.InputError, match=r"line 3: answers .* in two ways"):
        exchanges(tmp_path, "path,abnormal\na.png,no\na.png,yes\n")
