"""Patterns for English that marks a lasting directive, and for English that only resembles one."""

from marline.formats.patterns import lazy_pattern

FILLER = lazy_pattern(
    r"(?:[-*\d.)( ]+|(?:please|pls|and|but|so|also|ok(?:ay)?|oh|hey|hi|btw|fyi|just|then|now|"
    r"thanks|actually|from now on|"
    r"(?:in|for|on) (?:this|our|my) (?:project|repo\w*|code ?base|team)|"
    r"(?:can|could|would|will) you|you (?:should|must|can|may|need to|are to|have to)|"
    r"i(?: want| need|'d like| would like|'d prefer) (?:for )?you(?: to)?|"
    r"(?:make sure|be sure|try) (?:to|(?:that )?you)|let'?s)\b,? *)*"
)
POLITE = lazy_pattern(
    r"(?:^|, )(?:\w+ )?(?:can|could|would|will) you (?!tell|explain|remember [wh])"
)
LASTING = lazy_pattern(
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
ABOUT_US = lazy_pattern(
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
    r"when i (?:say|ask for|ask you) |"
    r"(?:stop|quit) (?:apologi|saying|asking|explaining|summari|telling me|being|"
    r"suggesting|ending (?:your|every)|starting (?:your|every))"
)
# What follows "always" in a report, and not in an order.
NOT_AN_ORDER = (
    r"(?:mind|the|an?|in|on|at|with|after|before|when|null|none|true|false|empty|zero|seen|got|"
    r"had|been|saw|heard|thought|knew|happy|good|same|\w+[^e\W]ed|\w{3,}ing|\w+[^su\W]s)\b"
)
ORDER = lazy_pattern(
    rf"(?:always|never(?: ever)?|(?:don't|do not) ever|default to) (?!{NOT_AN_ORDER})|"
    r"we (?:always|never|only ever) (?!get|see|hit|end|\w+ed\b|\w+ (?:a|an) \d|had|got|saw)|"
    r"(?:i (?:always |generally |usually |strongly |much |really )?)?prefer |my preference|"
    r"(?:don't|do not) .* (?:anymore|any more|ever again)\W*$|"
    r"remember to .*\b(?:every|each|whenever|always|commits|prs)\b|"
    r"(?:before|after) (?:every|each|any) (?:commit|push|pr|change|edit|task)$|"
    r"(?:stop|quit) (?:adding|using|putting|writing) .*(?:your|every|all|answers|replies|commit)"
)
BY_DEFAULT = lazy_pattern(r"by default,? (?:use|write|answer|reply|assume|keep|run|put|prefer)\b")
# Other signs that a statement is meant beyond this task, wherever they stand in it.
GENERAL = lazy_pattern(
    r"\b(?:"
    r"(?:team|project|repo|hard|firm) (?:rule|convention|policy)\W*$|standing (?:preference|order|"
    r"instruction)|general preference|permanent(?:ly)? (?:preference|from)|"
    r"in general\b|as a (?:rule|habit|matter of|default)|at all times|under no circumstances|"
    r"no exceptions|without exception|for good\W*$|now or later|once and for all|ever again|"
    r"(?:for|in|on|to|with) (?:every|each|any|all|all your) (?:task|session|chat|conversation|"
    r"answer|reply|replies|response you|project|repo|commit message|pr\b|future)|"
    r"(?:any|every) other (?:session|project|repo)|all future|future (?:sessions|chats|prs|"
    r"commits)|"
    r"(?:unless|until|only (?:if|when)|whenever|every time) i (?:\w+ly )?(?:ask|say|tell|approve|"
    r"request|confirm)|"
    r"without (?:asking|telling|checking with) me|without my (?:ok|say|approval|permission)|"
    r"you(?:'re| are) (?:not|never) (?:allowed|to|supposed)|you (?:should|must|will|"
    r"can) (?:always|never)|"
    r"you keep \w+ing|(?:make|made) me (?:say|repeat|tell|ask)|i(?:'ve| have)? (?:keep telling|"
    r"told) you|"
    r"i(?:'d| would) rather you|i (?:hate|dislike|can't stand) (?!this|that|it\b|how|the )|"
    r"i (?:like|want|expect) (?:my|your|all|answers|replies)\b.* (?:short|brief|concise|small|"
    r"terse)|"
    r"(?:our|my|team|house|project|company) (?:convention|policy|style guide|standard|"
    r"rule)s? (?:is|are|here)|"
    r"we(?:'re| are) an? \S+ shop|stick (?:to|with) (?:that|it|this)\W*$|"
    r"(?:make|take) a note (?:that|of)|note (?:this|that) down|memori[sz]e (?:this|that)|"
    r"remember (?:it|that|this)(?: for \w+(?: \w+)?)?\W*$|(?:keep|bear) (?:that|this|it) in mind|"
    r"don't forget (?:it|that|this)\W*$|just so you know|so you know for|for your (?:notes|"
    r"records|memory)|"
    r"(?:you|your)\b.* by default|always always|never ever|off[- ]limits|(?:is|are) (?:banned|"
    r"forbidden) (?:here|in)"
    r")"
    r"|(?:^|new )rule(?: of thumb)?:"
    r"|^(?:no more|(?:avoid|don't use|do not use|only use|we (?:only |don't |do not )?use)\b.* "
    r"(?:here\b|in (?:this|our|my) (?:code ?base|repo|project)))"
    r"|^(?:all |new )?(?:\w+ ){0,2}\w+s (?:must|should) (?:always|never) (?:be (?:written|named|"
    r"in)|start|go|"
    r"use|have|include|follow|end|live)\b"
    r"|^(?:answer|reply|respond|talk|speak|write) (?:to me )?(?:only )?in \w+ (?:only|always|"
    r"please)\b"
)
# An order or a house rule lasts if it also says that it is for every time or every place.
RULE = lazy_pattern(
    r"(?:no|don'?t|do not|avoid|only|use|keep|stick|skip|ask|explain|show|tell|give|answer|reply|"
    r"be|include|mention|run|write|put|follow|leave|stop|we (?:only )?(?:use|write|follow|keep|"
    r"put|do|don't)|i (?:want|like|need|use))\b|(?:\w+ ){1,3}(?:must|should|needs?|go(?:es)?)\b"
)
EVERY_TIME = lazy_pattern(
    r"(?:, |[-–—] )(?:ever|always|every (?:single )?time|each time|everywhere|period)\W*$|"
    r"\ball the time\b|\bonly ever\b|\bwhenever (?:possible|you|it comes)|"
    r"\b(?:any|every|all)\w* (?:\w+ ){0,2}you (?:make|write|create|add|touch|generate|give|do)\b|"
    r"\bin (?:all|every|any) (?:the |our |my |your |new )?(?:docs|code|comments|commits?|prs?)\b|"
    r"\b(?:always|never)\b.* in (?:this|our|my) (?:project|repo\w*|code ?base)\b"
)
# An order about one piece of code is a task.
SPECIFIC_CODE = lazy_pattern(
    r"\w\(\)|\b(?:here|this time|for now|right now)\b(?! on)|"
    r"\b(?:this|that|these|the)(?: \S+){0,2} (?:function|method|endpoint|handler|loop|class|query|"
    r"button|form|field|component|parser|modal|dialog|worker|route|hook|callback|cache|page|view|"
    r"header|column|sidebar|spinner|list|response|request|connection|job|script|test|case|one)\b|"
    r"\bthis (?:file|pr|task|change|fix|bug|module)\b"
)
SUBJECT = lazy_pattern(r"(?:it|the|this|that|they|our|my|x)\b")
