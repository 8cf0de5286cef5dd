"""What a request asks for, where its English wording makes that plain."""

import re
from collections.abc import Iterator
from typing import Literal

Intent = Literal["question", "change", "command"]

# Only usual endings count, since `os.path` and `user.name` are no files.
_ENDINGS = (
    "py|pyi|[cm]?jsx?|[cm]?tsx?|go|rs|java|kt|swift|rb|php|cs|c|h|cc|cpp|hpp|lua|sh|sql|html|s?css"
    "|vue|svelte|json|toml|ya?ml|xml|ini|cfg|conf|md|rst|txt|csv"
)
FILE_NAME = rf"(?<![\w./-])(?:[\w-]+/)*[\w-]+(?:\.[\w-]+)*\.(?:{_ENDINGS})\b(?![(/])"

_MAX_CHARS = 4000
_QUOTED = r"(?s)```.*?(?:```|\Z)|`[^`\n]*`"
_SENTENCE_END = r"(?<=\?)\s|[.!](?:\s|$)|\n"
_CLAUSE_END = r"[,;:]\s|\s-+\s|\b(?:and|then|so|but)\b"
_POLITENESS = (
    r"(?:(?:please|pls|now|also|just|ok|okay|hey|hi|let'?s|go ahead|try to|help me|how about"
    r"|(?:can|could|would|will) (?:you|u|we)|(?:i|we)(?: want|'d like| need)(?: you)? to)\s+)*"
)
_REMOVING = "remove|delete|drop|strip|get rid|clean|inline|simplify|shorten"
_RESHAPING = "rename|refactor|rewrite|replace|convert|move|split|merge|extract|translate"
_CHANGING = (
    f"{_REMOVING}|{_RESHAPING}|fix|add|change|make|create|write|implement|update|edit|set|turn"
    "|give|put|use|raise|lower|increase|decrease|reduce|bump|enable|disable|switch|correct|repair"
    "|handle|insert|append|extend|improve|optimi[sz]e|speed|sort|swap|wrap|document|format|apply"
)
_ORDER = rf"(?:{_CHANGING})\b(?! (?:me|us)\b)(?![(_.]\S)\s"
_ASKING = (
    r"(?:(?:what|why|how)(?! about| not| don't)|where|which|who|when (?:is|are|do|does|did|will)"
    r"|is|are|does|did|(?:do|should) (?:i|we|you|they)"
    r"|explain|describe|summari[sz]e|(?:tell|show) me)\b"
)
_WISH = r"\b(?:should(?:n'?t)?|must|needs?|has to|supposed to|i want)\b"
_COMMANDING = (
    r"(?:run|execute|install|commit)\s"
    rf"|(?:delete|remove|rename|move) (?:the )?(?:file )?{FILE_NAME}"
)
_WONDERING = r"\b(?:wonder(?:ing)?|curious|not sure|no idea|(?:don't|do not) (?:understand|get))\b"
_PLEASANTRY = r"(?:\W*(?:thanks?|you|thx|hi|hello|hey|ok|okay|great|good|nice|cool|perfect)\b)+\W*"


def intent_of(request: str) -> Intent | None:
    """None where the wording leaves it open, as in a bare report of a fault."""
    text, clauses = _prose(request), list(_clauses(request))
    if any(re.match(_ORDER, c) and not re.match(_COMMANDING, c) for c in clauses):
        return "change"
    if asks_to_run(request):
        return "command"
    if any(re.match(_ASKING, clause) for clause in clauses) or text.endswith(("?", "？")):
        return "question"
    if re.search(_WISH, text):
        return "change"
    return "question" if re.search(_WONDERING, text) or re.fullmatch(_PLEASANTRY, text) else None


def asks_to_run(request: str) -> bool:
    return any(re.match(_COMMANDING, clause) for clause in _clauses(request))


def asks_to_remove(request: str) -> bool:
    return re.search(rf"(?i)\b(?:{_REMOVING}|unused|dead code)\b", request) is not None


def asks_to_reshape(request: str) -> bool:
    return re.search(rf"(?i)\b(?:{_RESHAPING})\b", request) is not None


def asks_to_format(request: str) -> bool:
    return re.search(r"(?i)(?:blank|empty) lines?|indent|white ?space", request) is not None


def asks_to_create(request: str) -> bool:
    return re.search(r"(?i)\b(?:create|write|new|script|module)\b", request) is not None


def asks_for_file(request: str, name: str) -> bool:
    """Whether it plainly orders a file of this name, and does not just mention one."""
    ordering = r"create|write|make|add|need|want|new|called|named"
    pattern = rf"(?i)\b(?:{ordering})(?: (?:an?|new|file|script|module))* `?{re.escape(name)}"
    return re.search(pattern, request) is not None


def asks_for_tests(request: str) -> bool:
    pattern = r"(?i)\b(?:add|create|write|need)s?(?: \w+){0,2} tests?\b"
    return re.search(pattern, request) is not None


def names_in_code(request: str) -> set[str]:
    """The words that are written as only a name in code is, such as `parse()` or `max_size`."""
    pattern = r"\w+(?=\()|(?<=`)\w+|(?<=\w\.)\w+|\b\w+_\w+|\b\w*[a-z][A-Z]\w*"
    return set(re.findall(pattern, request[:_MAX_CHARS]))


def reports_failing_test(request: str) -> bool:
    is_failing = re.search(r"(?i)\b(?:fail\w*|broken?|red|pass(?:es|ing)?|green)\b", request)
    return bool(is_failing) and re.search(r"(?i)test|\bcheck\b", request) is not None


def spans_files(request: str) -> bool:
    """Whether it says that more than one file is to change."""
    says_so = re.search(r"(?i)\b(?:everywhere|both|(?:all|every|each)(?: \w+)? files?)\b", request)
    return bool(says_so) or len(set(re.findall(FILE_NAME, request))) > 1


def _prose(request: str) -> str:
    """In lower case, and without quoted code, whose words are no orders."""
    text = re.sub(rf"`({FILE_NAME})`", r"\1", request[:_MAX_CHARS])
    return re.sub(_QUOTED, "code", text).lower().strip()


def _clauses(request: str) -> Iterator[str]:
    """Each without its polite opening, and with a space at its end."""
    for sentence in re.split(_SENTENCE_END, _prose(request)):
        for part in re.split(_CLAUSE_END, sentence):
            clause = re.sub(f"^{_POLITENESS}", "", part.strip()) + " "
            yield clause
            if re.match(_ASKING, clause) and sentence.endswith("?"):
                break  # In "how do I parse and sort it?", the second verb is no order.
