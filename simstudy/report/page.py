"""A self-contained page, and its tables and figures as files."""

import base64
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from simstudy.cache import write_atomically
from simstudy.report.text import Table

_LISTING, _LISTING_OF_FORMAT_1 = "page_files.txt", ".simstudy-page"
_PAGE_FILE = re.compile(r"(?:tables|figures)/[\w.-]+\.\w+")


@dataclass(frozen=True)
class Picture:
    """`name` is the stem of its files."""

    name: str
    caption: str
    figure: Figure


Block = str | Table | Picture  # text is a paragraph


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    folded: bool = False


def file_stem(*parts: str) -> str:
    """A safe file name from users' labels."""
    return re.sub(r"[^A-Za-z0-9_-]", "-", "_".join(parts))[:120]


def write_page(out: Path, title: str, sections: Iterable[Section]) -> Path:
    """Write report.html, tables/ and figures/, and remove what an earlier page left there. Call it in `house_style`."""
    sections = [section for section in sections if section.blocks]
    files: dict[str, bytes | str] = {}
    images = {}
    for block in (block for section in sections for block in section.blocks):
        if isinstance(block, Table) and block.name:
            files[f"tables/{block.name}.md"], files[f"tables/{block.name}.tex"] = block.markdown(), block.latex()
        elif isinstance(block, Picture):
            files[f"figures/{block.name}.png"] = png = _png(block.figure)
            block.figure.set_layout_engine("none")  # laid out once
            files[f"figures/{block.name}.pdf"] = _pdf(block.figure)
            images[id(block)] = base64.b64encode(png).decode()
    _remove_earlier(out, keep=set(files))
    for name, content in files.items():
        write_atomically(out / name, content)
    environment = Environment(loader=PackageLoader("simstudy.report", "."), autoescape=True, trim_blocks=True)
    page = environment.get_template("page.html.jinja").render(
        title=title, sections=sections, image=lambda block: images[id(block)]
    )
    write_atomically(out / "report.html", page)
    return out / "report.html"


def _remove_earlier(out: Path, keep: set[str]) -> None:
    """Delete the other tables and figures of the page before, but none that a user put there."""
    listings = [path for path in (out / _LISTING, out / _LISTING_OF_FORMAT_1) if path.exists()]
    listed = {name for path in listings for name in _PAGE_FILE.findall(path.read_text("utf-8", "replace"))}
    for name in listed - keep:
        (out / name).unlink(missing_ok=True)
    write_atomically(out / _LISTING, "".join(f"{name}\n" for name in sorted(keep)))
    (out / _LISTING_OF_FORMAT_1).unlink(missing_ok=True)


def _png(figure: Figure) -> bytes:
    """With a palette, which makes the file a third of the size."""
    canvas, buffer = FigureCanvasAgg(figure), io.BytesIO()
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").quantize(method=Image.Quantize.MEDIANCUT)
    image.save(buffer, "png", dpi=(figure.dpi, figure.dpi))
    return buffer.getvalue()


def _pdf(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="pdf", metadata={"CreationDate": None})
    return buffer.getvalue()
