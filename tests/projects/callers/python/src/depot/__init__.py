from .weights import gross as weigh

__all__ = ["weigh"]
