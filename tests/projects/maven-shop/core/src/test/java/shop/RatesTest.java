package shop;

class RatesTest extends RatesContract {}
