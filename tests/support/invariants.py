"""What holds for every answer, from every model."""

ANSWER_KEYS = """
    text language model sample_rate samples duration offset words segments warnings warning_details
"""


def check_invariants(answer, *, refined=True):
    assert [key for key in answer if key != "source_text"] == ANSWER_KEYS.split()
    assert len(answer["warnings"]) == len(answer["warning_details"])
    rate, earliest = answer["sample_rate"], {}
    for item in answer["words"] + answer["segments"]:
        assert 0 <= item["start_sample"] < item["end_sample"] <= answer["samples"]
        assert 0 <= item["confidence"] <= 1
        for edge in ("start", "end"):
            assert abs(item[edge] - item[f"{edge}_sample"] / rate) <= 0.000501
    for word in answer["words"]:
        assert word["word"].strip()
        assert word["start_sample"] >= earliest.get(word.get("channel"), 0)
        earliest[word.get("channel")] = word["end_sample" if refined else "start_sample"]
    starts = [segment["start_sample"] for segment in answer["segments"]]
    assert starts == sorted(starts)
    text = _squeezed([answer["text"]])
    assert _squeezed(word["word"] for word in answer["words"]) == text
    assert _squeezed(segment["text"] for segment in answer["segments"]) == text


def _squeezed(parts):
    return "".join("".join(parts).split())
