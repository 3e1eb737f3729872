"""What the trained models of both anatomies share."""

import ctypes
import logging
import sys

# Importing timm imports Triton, whose own LLVM crashes the process if Mesa's OpenGL has
# already loaded another. Nothing here needs Triton, so it is then made to look absent.
if sys.platform == "linux" and hasattr(ctypes.CDLL(None), "LLVMContextCreate"):
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
    logging.getLogger("torch.utils.flop_counter").setLevel(logging.ERROR)
