"""Small files of the kinds that tools ask for."""

import base64
import json
import re
import struct
import zlib

from ghostlab_formats.jobs.steps import FileToPut

_EXTENSION_BY_WORD = {
    **dict.fromkeys(("image", "picture", "photo", "png"), ".png"),
    **dict.fromkeys(("markdown", "md"), ".md"),
    **{word: f".{word}" for word in ("csv", "tsv", "json", "yaml", "xml", "html", "pdf", "docx", "xlsx", "pptx")},
}


def extensions_in(text: str) -> list[str]:
    """Those that a description or a refusal spells out, then those of the formats that it names."""
    text = text[:2000].lower()
    spelt = re.findall(r"(?:^|[\s'\"`(,*/\[])(?:\w+(?=\.\w+['\"`]))?(\.[a-z][a-z0-9]{1,4})\b", text)
    named = [_EXTENSION_BY_WORD.get(word) for word in re.findall(r"[a-z]+", text)]
    usual = sorted(spelt, key=lambda extension: extension[1:] not in _EXTENSION_BY_WORD)
    return list(dict.fromkeys(filter(None, [*usual, *named])))


def sample_file(path: str, first: str, second: str, *, is_text: bool = False) -> FileToPut | None:
    """A file that holds both words, if its kind can. None for a kind that the lab cannot write."""
    extension = path.rpartition("/")[2].partition(".")[2]
    if extension in ("png", "pdf"):
        data = _png() if extension == "png" else _pdf(f"{first} {second}")
        return FileToPut(path=path, base64=base64.b64encode(data).decode())
    table = f"name,amount\n{first},3\n{second},5\n"
    texts = {
        **dict.fromkeys(("", "txt", "log", extension if is_text else ""), f"{first}\n{second}\n"),
        **dict.fromkeys(("yaml", "yml"), f"name: {first}\nnote: {second}\n"),
        **dict.fromkeys(("xml", "html", "htm"), f"<html><body><h1>{first}</h1><p>{second}</p></body></html>\n"),
        **dict.fromkeys(("py", "js", "ts", "toml"), f'{first} = "{second}"\n'),
        "md": f"# {first}\n\n{second}\n",
        "csv": table,
        "tsv": table.replace(",", "\t"),
        "json": json.dumps([{"name": first, "amount": 3}, {"name": second, "amount": 5}]),
    }
    return FileToPut(path=path, text=texts[extension]) if extension in texts else None


def _png() -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header, pixels = struct.pack(">IIBBBBB", 16, 16, 8, 2, 0, 0, 0), zlib.compress((b"\0" + b"\x80" * 48) * 16)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def _pdf(text: str) -> bytes:
    stream = f"BT /F1 12 Tf 20 100 Td ({text}) Tj ET"
    font = "/Font << /F1 << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 300 200] /Contents 4 0 R /Resources << {font} >> >>",
        f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
    ]
    body, table = "%PDF-1.4\n", "xref\n0 5\n0000000000 65535 f \n"
    for number, content in enumerate(objects, start=1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}{table}trailer\n<< /Size 5 /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n".encode()
