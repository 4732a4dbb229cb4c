from . import work

ANSWER = work.late_import()
