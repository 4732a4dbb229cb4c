from fastapi import APIRouter, HTTPException

from ..models import User
from ..store import CurrentStore

router = APIRouter(prefix="/users")


@router.post("", status_code=201)
def register(user: User, store: CurrentStore) -> User:
    if user.name in store.users:
        raise HTTPException(409, "the name is taken")
    store.users[user.name] = user
    return user


@router.get("/{name}")
def get_user(name: str, store: CurrentStore) -> User:
    if name not in store.users:
        raise HTTPException(404, "no such user")
    return store.users[name]
