from . import work

ANSWER = work.kept_module()
