"""Putting the JSON of a request together."""

from marline.domain.text import Json


def stated(**fields: object) -> Json:
    """The fields that have a value. 0 and False are values."""
    return {key: value for key, value in fields.items() if value not in (None, "", [], {})}


def merged(body: Json, extra: Json) -> Json:
    """Objects merge at any depth, and None removes a field."""
    result = dict(body)
    for key, value in extra.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict) and isinstance(result.get(key), dict):
            result[key] = merged(result[key], value)
        else:
            result[key] = value
    return result


def without(body: Json, path: str) -> Json:
    """Less the field at a dotted path, and any object that this leaves empty."""
    key, _, rest = path.partition(".")
    if key not in body:
        return body
    left = without(body[key], rest) if rest else None
    return body | {key: left} if left else merged(body, {key: None})
