import pytest

from ffnbook.pretrained import facts, fill, subject_tokens, trace


@pytest.mark.parametrize("name", ["openai-community/gpt2", "EleutherAI/pythia-70m"])
def test_restorations_whose_result_the_wiring_decides(name, loaded):
    model, tokenizer = loaded(name)
    fact = next(f for f in facts() if f.subject == "Victor Hugo")
    every_block = range(model.config.num_hidden_layers)
    t = trace(model, tokenizer, fact, [0, -1], [every_block] * 20)  # more than one batch's worth

    ids = tokenizer(fill(fact.prompt, fact.subject), return_tensors="pt").input_ids
    direct = model(ids).logits[0, -1].softmax(-1)[tokenizer(" French").input_ids[0]].item()
    assert t.clean == pytest.approx(direct, rel=0.02)
    assert t.corrupted < t.clean / 2
    # Nothing before the subject is corrupted, and the last token hears of it only by attention.
    assert t.restored["feed-forward"][0].tolist() == pytest.approx([t.corrupted] * 20, rel=0.02)
    assert t.restored["attention"][1].tolist() == pytest.approx([t.clean] * 20, rel=0.02)


def test_the_subject_is_found_where_its_place_is(loaded):
    tokenizer = loaded("openai-community/gpt2")[1]
    assert subject_tokens(tokenizer, "In Paris, {} is", "Paris") == [3]
    assert subject_tokens(tokenizer, "{} is in", "the Eiffel Tower") == [0, 1, 2, 3, 4]
