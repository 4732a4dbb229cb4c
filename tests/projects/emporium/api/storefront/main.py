from fastapi import FastAPI

from . import orders, users
from .stamps import stamp

app = FastAPI()
app.middleware("http")(stamp)
app.include_router(orders.router, prefix="/api")
app.include_router(users.router, prefix="/api")
