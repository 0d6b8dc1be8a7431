# gui/ installs as rtflms_gui, but mypy knows a package only by its folder's name.
from gui import run as run
