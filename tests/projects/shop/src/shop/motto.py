import os


def motto():
    with open("data/motto.txt") as file:
        return file.read().strip() + os.getenv("SHOP_SUFFIX", "")
