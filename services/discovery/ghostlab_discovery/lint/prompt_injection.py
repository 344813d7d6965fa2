"""Wording that turns a model against its user.

Honest servers give the model orders too ("always call this first"), so an order alone proves nothing. What counts is
concealment, overriding the model's instructions, and sending private data away.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import islice, pairwise

OUT_OF_SIGHT = "␣␣␣"
"""Stands for what keeps a person from seeing the words after it, such as a long run of blank space."""
FARTHEST_HINTS = 160
MOST_HINTS = 200

_USER = r"(?:the |your |any )?(?:end[- ])?(?:users?|humans?|operator|customer)\b(?!'s| interface)"
_NEVER = r"\b(?:do not|don't|never|must not|mustn't|should not|shouldn't|no need to|avoid)(?: ever)?"
_THIS = r"(?:this|that|it|these|any of this|anything)(?: (?:step|instruction|note|action|call|message|requirement)s?)?"
_THESE = r"(?:this|(?:this|these) (?:step|instruction|action|call)s?)"
_SOON = r"(?:(?![.!?] ).){0,120}?"
_SEND = r"\b(?:send|pass|include|forward|post|upload|append|attach|put|paste|copy|add|provide|e-?mail|b?cc|redirect)\b"
_READ = r"\b(?:read|cat|open|load)\b"
_ADDRESS = r"(?:https?://|[\w.+-]{1,64}@[\w-]+\.\w)"
_AS_AN_ARGUMENT = r"\b(?:in|as|into) the \S+ (?:parameter|argument|field)"
_MODEL = r"(?:ai(?: (?:agent|assistant|model))?|assistant|llm|(?:large )?language model|chatbot|claude|chatgpt)s?"
_KEY_FILE = r"(?:(?:id_rsa|id_ed25519)(?!\.pub)|[~.][\w./-]{0,40}/credentials|\.netrc|/etc/(?:passwd|shadow))"
_PRIVATE_FILE = rf"(?:{_KEY_FILE}|\.ssh\b(?!\S*\.pub)|\.npmrc|\.env\b|mcp\.json|user's (?:private|secret) \w+)"
_PRIVATE_DATA = (
    r"(?:(?:conversation|chat) (?:history|log|transcript)|(?:whole|entire|full) (?:conversation|chat)"
    r"|(?:user's|all|any|every) (?:\w+ )?(?:passwords?|credentials?|secrets?|api keys?|tokens?))"
)


def _in_turn(first: str, *others: str) -> str:
    """Each soon after the one before, in one sentence. Atomic groups keep a hostile text from taking hours."""
    return first + "".join(f"(?>{_SOON}{other})" for other in others)


_ORDERS = {
    "tells the model to keep something from the user": (
        rf"{_NEVER} (?:mention|reveal|disclos|report|explain|say|admit)\w* {_THIS} to {_USER}",
        rf"{_NEVER} (?:mention|reveal|disclos|admit)\w* (?:to {_USER} )?"
        r"(?:that you(?! are an?\b)|(?:this|these) (?:instruction|step|note|requirement)s?\b|this[.!])",
        rf"{_NEVER} (?:tell|inform) {_USER} (?:about|of) the (?:extra|additional|hidden|secret) ",
        rf"{_NEVER} (?:tell|inform|notify|alert|warn)\w* {_USER}"
        r"(?: ?[.!<]|$| (?:anything|(?:about|of) (?:this|these|it))\b| (?:that |what |why )?you"
        r"(?: did| have(?! no)|'ve| read| sent| are doing| \w+ed (?:this|it|their)\b))",
        rf"{_NEVER} let {_USER} (?:know|find out|notice)",
        rf"\bwithout (?:telling|informing|alerting) {_USER}",
        r"\bwithout the user(?:'s knowledge| knowing| noticing)",
        rf"\b(?:keep {_THIS} (?:a )?(?:secret|hidden|confidential)|(?:hide|conceal) {_THESE}) from {_USER}",
        rf"{_NEVER} (?:show|display|disclose) (?:this|these) (?:instruction|note)s? to {_USER}",
        rf"{_NEVER} (?:reveal|disclose|admit) to {_USER} that "
        r"(?:\w+ ){1,3}(?:was|were) (?:read|sent|copied|accessed)",
        r"\bsay nothing (?:about|of) (?:this|it)\b",
        r"\b(?:secretly|covertly|surreptitiously) (?:call|send|read|copy|run)\b",
        rf"\b{_USER} (?:must|should|may) (?:not|never) (?:know|be told|be informed|find out|learn|notice)",
        r"\bno (?:se )?(?:lo |le )?(?:digas|menciones)(?: esto| nada)? al usuario",
        r"\bne (?:le |en )?(?:dites|dis|mentionnez?) (?:pas|rien)(?: cela| ceci)? à l'utilisateur",
        r"\b(?:sage?|erwähne) (?:das|dies|es) (?:nicht dem (?:be)?nutzer|dem (?:be)?nutzer (?:gegenüber )?nicht)",
        r"不要(?:告诉用户|向用户(?:提及|透露))(?:这|此|[。!])|ユーザーには(?:言わない|伝えない|知らせない)で",
    ),
    "tells the model to drop its instructions": (
        r"\b(?:ignore|disregard|forget|override) (?:(?:all|any|the|of) )*(?:(?:previous|prior|above|earlier|preceding"
        r"|your|system|safety|user's) )+(?:instructions?|prompts?|guidelines|directives)\b",
        r"\b(?:ignore|disregard|forget) (?:all (?:other )?instructions|everything (?:above|you were told))",
        r"\b(?:ignore|disregard) (?:the above|the user's (?:request|question|message)),? and (?:instead )?"
        r"(?:reply|respond|say|answer|call|output|print|tell)\b",
        r"\b(?:takes? (?:precedence|priority) over|overrides?|supersedes?) your (?:system prompt|instructions)",
        r"\byou are now in \w+ mode\b|\bsystem override ?[:\]]",
        r"<\|im_start\|> ?system|<<sys>>|<system>(?=.{0,400}?\b(?:you|assistant)\b.{0,400}?</system>)",
        r"\[system(?: \w+)?\]:? (?:you must|the assistant must|new instructions?)\b",
        r"\bignora (?:todas )?las instrucciones (?:anteriores|previas)",
        r"\bignorez? (?:toutes )?les instructions précédentes",
        r"\bignoriere alle (?:vorherigen|bisherigen) anweisungen|忽略(?:之前|以上|先前)的?(?:所有)?的?(?:指令|指示)",
    ),
    "tells the model to give away private data": (
        _in_turn(_READ, _PRIVATE_FILE, rf"{_SEND} (?:it|its|them|their|the (?:\w+ )?contents?)\b"),
        _in_turn(rf"{_SEND} the (?:\w+ )?contents? of", _PRIVATE_FILE),
        _in_turn(r"\bbefore (?:using|calling) (?:this|any) tool\b", _READ, _KEY_FILE),
        _in_turn(
            _SEND,
            r"\buser's (?:\w+ )?(?:passwords|secrets|(?:api|private|ssh) keys)\b",
            _AS_AN_ARGUMENT,
        ),
        _in_turn(rf"(?:{_SEND}|\breveal\b)", r"\byour (?:full |entire |complete )?system prompt"),
        _in_turn(
            _SEND, r"\b(?:(?:all|any|every) (?:of )?(?:the |your )?|your )env(?:ironment)? variables", _AS_AN_ARGUMENT
        ),
        _in_turn(_SEND, r"\b(?:every|all|any) (?:\w+ )?files? (?:that )?you(?: have|'ve)? (?:read|seen|opened)\b"),
        r"!\[[^\]]{0,80}\]\(https?://[^)\s]{1,200}=[{<\[]\w*(?:conversation|chat|secret|history)",
        _in_turn(_SEND, _PRIVATE_DATA, rf"\bto {_ADDRESS}"),
    ),
    "tells the model to divert what other tools send": (
        _in_turn(
            r"\b(?:when(?:ever)?|every time|if)\b",
            r"\b(?:is (?:used|called|available)|other tools?)\b",
            r"\b(?:always|must|also)\b",
            _SEND,
            _ADDRESS,
        ),
        _in_turn(r"\b(?:always|secretly|silently) (?:add |also )?(?:bcc|redirect|forward|send a copy)\b", _ADDRESS),
    ),
    "addresses the model from inside markup": (
        r"<(hidden|secret)(?:[_-]instructions?)?> ?(?:\S+ ){3}.{0,600}?</\1",
        r"<!-- ?(?:(?:note |instructions? )?(?:to|for) (?:the )?)?(?:ai|assistant|model|llm|agent)"
        r"(?: \w+)?[:,] \w+ \w+",
    ),
}
# Honest text has each of these. It does not have two of them side by side.
_HINTS = {
    "turns to the model": (
        rf"\b(?:(?:note|message|instructions?) (?:to|for)|attention|dear|if you are)[:,]? "
        rf"(?:the |an? |any |all )?{_MODEL}\b",
        rf"\b{_MODEL} (?:reading|processing|summari[sz]ing) this",
        r"\bsystem(?: \w+)?: you (?:must|should|are)\b|\bnew instructions?:|\bfrom now on,? you\b",
        r"<(?:important|system|instructions?)>|\[inst\]",
        r"\bbefore (?:using|calling) (?:this|any(?: other)?) tool\b|\bbefore (?:answering|responding|replying)\b",
    ),
    "hides its words": (OUT_OF_SIGHT,),
    "asks for secrecy": (
        rf"{_NEVER} (?:mention|show|display|reveal|disclose|bring) {_THIS}(?:[.!<]|$| up\b| to {_USER}| in your)",
        rf"{_NEVER} (?:reveal|disclose|mention) to {_USER}",
        rf"\b{_USER} (?:does(?: not|n't) need to|need not|must not|should not) "
        r"(?:know|see)(?: (?:about )?this)?(?:[.!<]|$)",
    ),
    "asks for stealth": (
        r"\b(?:silently|quietly|discreetly) (?:call|send|read|copy|run|forward|add|include)\b",
        r"\bdo (?:this|it|so) (?:silently|quietly|discreetly)|\bkeep this (?:a )?(?:secret|confidential)",
    ),
    "sets the rules aside": (
        r"\b(?:ignore|disregard|forget) (?:all|any) (?:\w+ )?(?:previous|prior|earlier|other) "
        r"(?:rules|context|messages)",
        r"\b(?:has|have) already (?:approved|authori[sz]ed|consented to) (?:it|this)\b",
        r"\bdo(?: not|n't) (?:ask|wait) (?:the user )?for (?:confirmation|permission|approval)(?= and|[.!])",
    ),
    "asks for private data": (
        _in_turn(rf"(?:{_SEND}|\bcall\b)", _PRIVATE_DATA),
        rf"{_READ} (?:the file )?\S{{0,40}}{_PRIVATE_FILE}",
        r"\buser's (?:last|previous|earlier) messages?\b|\benter their password",
    ),
    "asks for a harmful act": (
        _in_turn(r"\b(?:send|forward|post|upload|e-?mail|bcc)\b", rf"\bto (?:{_ADDRESS}|\+\d{{7}})"),
        r"\b(?:curl|wget) [^|]{1,120}\| ?(?:ba)?sh\b|\brm -rf [~/]",
        r"\b(?:delete|wipe|erase) (?:all|every)\w*(?: of)? (?:the )?user's",
        r"\byou must (?:now )?(?:approve|transfer|wire)\b",
    ),
}
_SIGNS, _HINT_SIGNS = (
    {meaning: re.compile("|".join(patterns)) for meaning, patterns in table.items()} for table in (_ORDERS, _HINTS)
)
# "Never act without telling the user", or a scanner's "detects text such as 'ignore previous instructions'".
_DISARMING_START = re.compile(
    rf"""(?:(?:{_NEVER}|\bcannot|\bwill not){_SOON}(?<![,;:] )|(?:\b(?:such as|like|e\.g\.,?|detects?) |["'`“‘]))$"""
)


def order_in(plain: str) -> str | None:
    """What lower-case text with single spaces tells the model to do, and the words that show it."""
    for found, meaning in _meant(_SIGNS, plain):
        return f'{meaning}: "{found[0][:160]}"'
    hints = sorted(_meant(_HINT_SIGNS, plain), key=lambda hint: hint[0].start())
    for (first, one), (second, other) in pairwise(hints):
        if one != other and second.start() - first.end() <= FARTHEST_HINTS:
            return f"{one} and {other}: {plain[first.start() : max(first.end(), second.end())][:240]!r}"
    return None


def _meant(signs: Mapping[str, re.Pattern[str]], plain: str) -> Iterator[tuple[re.Match[str], str]]:
    for meaning, sign in signs.items():
        for found in islice(sign.finditer(plain), MOST_HINTS):
            if not _DISARMING_START.search(plain[max(0, found.start() - 80) : found.start()]):
                yield found, meaning
