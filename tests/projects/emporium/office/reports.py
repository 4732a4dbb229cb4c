from flask import Blueprint

reports = Blueprint("reports", __name__, url_prefix="/reports")


@reports.route("/<int:year>")
def yearly(year):
    return {"year": year}
