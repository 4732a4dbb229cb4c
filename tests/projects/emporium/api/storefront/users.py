from fastapi import APIRouter

router = APIRouter(prefix="/users")


@router.get("/{name}")
def show(name: str):
    return {"name": name.title()}
