from .weights import gross as weigh
