from . import plots as plots
from .card import (
    dataset_config as dataset_config,
    loading_example as loading_example,
    render_body as render_body,
    render_card as render_card,
)
from .drawing import (
    BLUE as BLUE,
    GREY as GREY,
    ORANGE as ORANGE,
    RED as RED,
    SIZE as SIZE,
    finish as finish,
    literal as literal,
    point_in_interval as point_in_interval,
    save_picture as save_picture,
    save_wanted as save_wanted,
)
from .explorer.page import MOST_ROWS as MOST_ROWS, render_explorer as render_explorer, render_frame as render_frame
from .folder import save_report as save_report, update_report as update_report, update_summary as update_summary
from .front_matter import Card as Card
from .markdown import render_markdown as render_markdown
from .owning import FolderBusy as FolderBusy, locked as locked
from .pictures import save_pictures as save_pictures
