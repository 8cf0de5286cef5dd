"""A cheap test for a lasting directive in an English message. Only what passes costs a model call.

A directive is addressed to the assistant and is about no piece of code in particular. So the words
count only where they open a clause as an order, and not in a question or a report.
"""

import re

_MAX_CHARS = 4000
_HINT = re.compile(
    r"(?i)always|never|ever|remember|forget|call|name|refer|address|go by|future|forward|now on|"
    r"here on|hence|in mind|stop|quit|anymore|any more|again|when|time|default|hate|like|rule|"
    r"note|longer|today|conven|pronouns|memor"
)
_PASTED = re.compile(r"(?ms)^ *(```|~~~).*?(^ *\1|\Z)|^ *>[^\n]*|^(\t| {4})(?![-*\d])[^\n]*")
_QUOTED = re.compile(r"""`[^`\n]*`|"[^"\n]*"|“[^”\n]*”|(?<!\w)'[^'\n]*'(?!\w)""")
_SENTENCE = re.compile(r"(?<=[.!?;])\s+|\n+")
_CLAUSE = re.compile(r"[,:] +| +[-–—]+ +| +(?=(?:and|but|so) )")
_FILLER = re.compile(
    r"(?:[-*\d.)( ]+|(?:please|pls|and|but|so|also|ok(?:ay)?|oh|hey|hi|btw|just|then|now|thanks|"
    r"(?:can|could|would|will) you|you (?:should|must|can|may|need to|are to|have to)|"
    r"i(?: want| need|'d like| would like|'d prefer) (?:for )?you(?: to)?|"
    r"(?:make sure|be sure|try) (?:to|(?:that )?you)|let'?s)\b,? *)*"
)
_POLITE = re.compile(
    r"(?:^|, )(?:\w+ )?(?:can|could|would|will) you (?!tell|explain|remember (wh|h))"
)

_LASTING = re.compile(
    r"\b(?:from (?:now|here|today|this point) (?:on|forward)|henceforth|going forward|"
    r"moving forward|for future reference|"
    r"(?:in|for) (?:all |any |every )?(?:our |your )?(?:future|later) "
    r"(?:sessions?|chats?|conversations?|answers?|replies|responses|work|commits|prs))|"
    r"^(?:in|for) (?:the )?future\b|^next time,|"
    r"\b(?:don't|do not|please|avoid)\b.* in (?:the )?future\W*$"
)
_ABOUT_US = re.compile(
    r"call me (?!back|when|if|once|after|crazy|paranoid|old|lazy|out|on |at )|my name(?: is|'s) |"
    r"(?:address|refer to) me |i go by |my pronouns |your name is |call yourself |"
    r"i(?:'ll| will|'m going to) call you |"
    r"remember(?:$| (?:that|this|i|i'm|my|me|we|we're|our|to (?:always|never))\b)|"
    r"(?:keep in mind|bear in mind|don't forget|note for (?:later|yourself))"
    r"(?:$| that| i| we| my| our)|"
    r"(?:save|add|commit) (?:this |that |it )?to (?:your )?memory|"
    r"forget (?:that|what i|my|about my|the (?:rule|preference))|"
    r"i (?:always |generally |usually |strongly |much |really )?prefer |my preference|"
    r"i (?:always|never) want |i (?:hate|don't like|dislike|like) (?:it )?when you |"
    r"(?:whenever|every time|each time|any ?time) (?:you|i (?:ask|say|tell|paste|send|give))\b|"
    r"when i (?:say|ask for|ask you) |(?:as a|new|standing|general|house) (?:general )?rule$|"
    r"(?:stop|quit) (?:apologi|saying|calling me|asking|explaining|summari|telling me|being|"
    r"suggesting|ending (?:your|every)|starting (?:your|every))"
)
# What follows "always" in a report, and not in an order.
_NO_ORDER = (
    r"(?:mind|the|an?|in|on|at|with|after|before|when|null|none|true|false|empty|zero|seen|got|"
    r"had|been|saw|heard|thought|knew|happy|good|same|\w+[^e\W]ed|\w{3,}ing|\w+[^su\W]s)\b"
)
_ORDER = re.compile(
    rf"(?:always|never|(?:don't|do not) ever|default to) (?!{_NO_ORDER})|"
    r"we (?:always|never|only ever) (?!get|see|hit|end|\w+ed\b|\w+ (?:a|an) \d|had|got|saw)|"
    r"(?:don't|do not) .* (?:anymore|any more|ever again)\W*$|"
    r"(?:stop|quit) (?:adding|using|putting|writing) .*(?:your|every|all|answers|replies|commit)"
)
# An order about one piece of code is a task.
_ONE_PLACE = re.compile(
    r"\w\(\)|\b(?:here|this time|for now|right now)\b|"
    r"\b(?:this|that|these|the)(?: \S+){0,2} (?:function|method|endpoint|handler|loop|class|query|"
    r"button|form|field|component|parser|modal|dialog|worker|route|hook|callback|cache|page|view|"
    r"header|column|sidebar|spinner|list|response|request|connection|job|script|test|case|one)\b|"
    r"\bthis (?:file|pr|task|change|fix|bug|module)\b"
)


def own_words(text: str) -> str:
    """Without code blocks and quoted mail, and with only the ends of a long paste."""
    if len(text := _PASTED.sub("", text).strip()) <= _MAX_CHARS:
        return text
    head, tail = text[: _MAX_CHARS // 2], text[-_MAX_CHARS // 2 :]
    return head.rpartition("\n")[0] + "\n" + tail.partition("\n")[2]


def has_directive(words: str) -> bool:
    if not _HINT.search(words):
        return False
    plain = _QUOTED.sub(_placeholder, words.replace("’", "'")).lower()
    return any(map(_is_directive, _SENTENCE.split(plain)))


def _placeholder(quoted: re.Match[str]) -> str:
    return "x()" if quoted[0].endswith(")`") else "x"


def _is_directive(sentence: str) -> bool:
    if sentence.endswith("?") and not _POLITE.search(sentence):
        return False
    is_task = _ONE_PLACE.search(sentence) is not None
    clauses = [_bare(clause) for clause in _CLAUSE.split(sentence)]
    if _LASTING.search(_bare(sentence)):
        return not is_task or re.search(r"\b(you|your|me|i)\b", sentence) is not None
    # "It opens the file and never closes it": after "and", only an order can go on as one.
    orders = (
        c for c in _CLAUSE.split(sentence) if not re.match(r"(and|but|so) ", c) or c is sentence
    )
    return any(
        _ABOUT_US.match(clause) and not (is_task and "prefer" in clause) for clause in clauses
    ) or (not is_task and any(_ORDER.match(_bare(clause)) for clause in orders))


def _bare(clause: str) -> str:
    filler = _FILLER.match(clause)
    return clause[filler.end() if filler else 0 :]
