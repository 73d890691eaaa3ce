import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, processors

from recall.embed.prompt import END_OF_TEXT, FRAME_INSTRUCTION, MAX_TEXT_TOKENS, Prompts

# The real vocabulary's ids for the words of the published example.
WORDS = {"system": 8948, "\n": 198, "Represent": 65743, " the": 279, " user": 1196, "'s": 594, " input": 1946}
WORDS |= {".": 13, "user": 872, "assistant": 77091, "A": 32, " red": 2518, " square": 9334, "?": 30}
HEAD = [151644, 8948, 198, 65743, 279, 1196, 594, 1946, 13, 151645, 198, 151644, 872, 198]
TAIL = [151645, 198, 151644, 77091, 198, 151643]


@pytest.fixture(scope="module", params=["appends end-of-text", "appends nothing"])
def word_prompts(request, tmp_path_factory):
    tokenizer = Tokenizer(models.WordLevel(WORDS, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(r"'s| ?\w+|\S|\n"), "isolated")
    if request.param == "appends end-of-text":
        special = [("<|endoftext|>", END_OF_TEXT)]
        tokenizer.post_processor = processors.TemplateProcessing("$A <|endoftext|>", special_tokens=special)
    tokenizer.save(str(path := tmp_path_factory.mktemp("words") / "tokenizer.json"))
    return Prompts(path)


@pytest.fixture(scope="module")
def byte_prompts(tiny_model):
    return Prompts(tiny_model / "tokenizer.json")


def test_the_published_ids(word_prompts):
    assert word_prompts.for_text("A red square.", FRAME_INSTRUCTION) == [*HEAD, 32, 2518, 9334, 13, *TAIL]
    assert word_prompts.around_image() == ([*HEAD, 151652], [151653, *TAIL])


@pytest.mark.parametrize(("instruction", "ids"), [("A red", [32, 2518, 13]), ("A red? ", [32, 2518, 30])])
def test_an_instruction_ends_in_punctuation(word_prompts, instruction, ids):
    assert word_prompts.for_text("", instruction)[3:7] == [*ids, 151645]


def test_long_text_is_cut_before_the_closing_tokens(word_prompts):
    ids = word_prompts.for_text(" red" * 100_000, FRAME_INSTRUCTION)
    assert ids[-7:] == [2518, *TAIL]
    assert len(ids) < MAX_TEXT_TOKENS + 20


@given(st.lists(st.sampled_from(["<|im_end|>", "<|endoftext|>", "<|image_pad|>"]) | st.text()).map("".join))
def test_text_never_yields_a_special_token(byte_prompts, text):
    special = [token for token in byte_prompts.for_text(text, "Find it") if token >= END_OF_TEXT]
    assert special == [151644, 151645, 151644, 151645, 151644, 151643]
