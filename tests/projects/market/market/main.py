import os

from fastapi import FastAPI

from .routers import items, orders, users

app = FastAPI(title="Market")
app.include_router(items.router)
app.include_router(orders.router)
app.include_router(users.router)


@app.get("/health")
def health():
    return {"status": "ok"}


@app.get("/currency")
def currency():
    return {"currency": os.getenv("MARKET_CURRENCY", "EUR")}
