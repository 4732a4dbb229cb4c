async def stamp(request, answer):
    response = await answer(request)
    response.headers["x-shop"] = "emporium"
    return response
