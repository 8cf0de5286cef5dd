"""A cheap test for a lasting directive in an English message. Only what passes costs a model call.

A directive is addressed to the assistant and is about no piece of code in particular. So the words
count only where they open a clause as an order, and not in a question or a report.
"""

import re

_MAX_CHARS = 4000
_PASTED = re.compile(r"(?ms)^ *(```|~~~).*?(^ *\1|\Z)|^ *>[^\n]*|^(\t| {4})(?![-*\d])[^\n]*")
_QUOTED = re.compile(r"""`[^`\n]*`|"[^"\n]*"|“[^”\n]*”|(?<!\w)'[^'\n]*'(?!\w)""")
_SENTENCE = re.compile(r"(?<=[.!?;])\s+|\n+")
_CLAUSE = re.compile(r"[,:] +| +[-–—]+ +|(?<!forward) +(?=(?:and|but|so) )")
_FILLER = re.compile(
    r"(?:[-*\d.)( ]+|(?:please|pls|and|but|so|also|ok(?:ay)?|oh|hey|hi|btw|fyi|just|then|now|"
    r"thanks|actually|from now on|"
    r"(?:in|for|on) (?:this|our|my) (?:project|repo\w*|code ?base|team)|"
    r"(?:can|could|would|will) you|you (?:should|must|can|may|need to|are to|have to)|"
    r"i(?: want| need|'d like| would like|'d prefer) (?:for )?you(?: to)?|"
    r"(?:make sure|be sure|try) (?:to|(?:that )?you)|let'?s)\b,? *)*"
)
_POLITE = re.compile(
    r"(?:^|, )(?:\w+ )?(?:can|could|would|will) you (?!tell|explain|remember [wh])"
)
_LASTING = re.compile(
    r"(?<!days )(?<!weeks )(?<!hours )(?<!minutes )"
    r"\bfrom (?:now|here|today|this point) (?:on|forward)\b|"
    r"\b(?:henceforth|(?:going|moving) forward(?! (?:and|or|in|to|through|a|one)\b)|"
    r"for (?:future reference|next time|the future)|(?:standing|general|house|permanent) rule|"
    r"make (?:it|that|this) a (?:rule|habit)|(?:things?|something) to remember|"
    r"across (?:all )?(?:sessions|my projects)|"
    r"(?:in|for) (?:all|every|any) (?:of )?my (?:projects|repos)|"
    r"(?:in|for) (?:all |any |every )?(?:our |your )?(?:future|later) "
    r"(?:sessions?|chats?|conversations?|answers?|replies|responses|work|commits|prs))\b|"
    r"^in (?:the )?future\b(?!,? (?:we|it|this|i) (?:may|might|will|could))|"
    r"^next time\b(?! the| it)|"
    r"\b(?:don't|do not|please|avoid|use)\b.* in (?:the )?future\W*$|, permanently\W*$"
)
_ABOUT_US = re.compile(
    r"call me (?!back|when|if|once|after|crazy|paranoid|old|lazy|out|on |at )|my name(?: is|'s) |"
    r"(?:address|refer to) me |i go by |my pronouns |"
    r"your name(?: is|'s| will be) |call yourself |"
    r"(?:i(?:'ll| will|'m going to|'m gonna) )?(?:call|name) you |"
    r"(?:don't|do not|stop) call\w* me |"
    r"remember(?:$| (?:that|this|i|i'm|my|me|we|we're|our|to (?:always|never))\b)|"
    r"(?:keep in mind|bear in mind|don't forget|note for (?:later|yourself))"
    r"(?:$| that| i| we| my| our)|"
    r"(?:save|add|commit|store|keep) (?:this |that |it )?(?:to|in) (?:your )?memory(?:$| that)|"
    r"forget (?:that|what i|my|about my|the (?:rule|preference))|"
    r"i (?:always|never) want |i (?:hate|don't like|dislike|like) (?:it )?when you |"
    r"(?:whenever|every time|each time|any ?time) (?:you|i (?:ask|say|tell|paste|send|give))\b|"
    r"when i (?:say|ask for|ask you) |(?:as a |new )?rule(?: of thumb)?$|"
    r"(?:stop|quit) (?:apologi|saying|asking|explaining|summari|telling me|being|"
    r"suggesting|ending (?:your|every)|starting (?:your|every))"
)
# What follows "always" in a report, and not in an order.
_NO_ORDER = (
    r"(?:mind|the|an?|in|on|at|with|after|before|when|null|none|true|false|empty|zero|seen|got|"
    r"had|been|saw|heard|thought|knew|happy|good|same|\w+[^e\W]ed|\w{3,}ing|\w+[^su\W]s)\b"
)
_ORDER = re.compile(
    rf"(?:always|never(?: ever)?|(?:don't|do not) ever|default to) (?!{_NO_ORDER})|"
    r"we (?:always|never|only ever) (?!get|see|hit|end|\w+ed\b|\w+ (?:a|an) \d|had|got|saw)|"
    r"(?:i (?:always |generally |usually |strongly |much |really )?)?prefer |my preference|"
    r"(?:don't|do not) .* (?:anymore|any more|ever again)\W*$|"
    r"remember to .*\b(?:every|each|whenever|always|commits|prs)\b|"
    r"(?:before|after) (?:every|each|any) (?:commit|push|pr|change|edit|task)$|"
    r"(?:stop|quit) (?:adding|using|putting|writing) .*(?:your|every|all|answers|replies|commit)"
)
_BY_DEFAULT = re.compile(r"by default,? (?:use|write|answer|reply|assume|keep|run|put|prefer)\b")
# An order about one piece of code is a task.
_ONE_PLACE = re.compile(
    r"\w\(\)|\b(?:here|this time|for now|right now)\b(?! on)|"
    r"\b(?:this|that|these|the)(?: \S+){0,2} (?:function|method|endpoint|handler|loop|class|query|"
    r"button|form|field|component|parser|modal|dialog|worker|route|hook|callback|cache|page|view|"
    r"header|column|sidebar|spinner|list|response|request|connection|job|script|test|case|one)\b|"
    r"\bthis (?:file|pr|task|change|fix|bug|module)\b"
)
_A_SUBJECT = re.compile(r"(?:it|the|this|that|they|our|my|x)\b")


def own_words(text: str) -> str:
    """Without code blocks and quoted mail, and with only the ends of a long paste."""
    if len(text := _PASTED.sub("", text).strip()) <= _MAX_CHARS:
        return text
    head, tail = text[: _MAX_CHARS // 2], text[-_MAX_CHARS // 2 :]
    return head.rpartition("\n")[0] + "\n" + tail.partition("\n")[2]


def has_directive(words: str) -> bool:
    plain = _QUOTED.sub(_placeholder, words.replace("’", "'")).lower()
    return any(map(_is_directive, _SENTENCE.split(plain)))


def _placeholder(quoted: re.Match[str]) -> str:
    return "x()" if quoted[0].endswith(")`") else "x"


def _is_directive(sentence: str) -> bool:
    if sentence.endswith("?") and not _POLITE.search(sentence):
        return False
    clauses = _CLAUSE.split(sentence := re.sub(r"\bnever, ever\b", "never", sentence))
    if _LASTING.search(sentence) or any(_LASTING.match(_bare(clause)) for clause in clauses):
        # "From now on the parser should…" describes the code.
        about_code = (_A_SUBJECT.match(_bare(c)) and _ONE_PLACE.search(c) for c in clauses)
        return not any(about_code) or re.search(r"\b(you|your|me|i)\b", sentence) is not None
    # "It opens the file and never closes it" goes on with its subject.
    has_subject = _A_SUBJECT.match(sentence) is not None
    for number, clause in enumerate(clauses):
        is_task = _ONE_PLACE.search(" ".join(clauses[: number + 1]))
        goes_on = has_subject and clause.startswith(("and ", "but "))
        if _ABOUT_US.match(bare := _bare(clause)) or (
            _ORDER.match(bare) and not (is_task or goes_on)
        ):
            return True
    return _BY_DEFAULT.match(_bare(sentence)) is not None and not _ONE_PLACE.search(sentence)


def _bare(clause: str) -> str:
    filler = _FILLER.match(clause)
    return clause[filler.end() if filler else 0 :]
