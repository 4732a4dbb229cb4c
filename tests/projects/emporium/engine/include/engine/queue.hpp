#pragma once

int waiting_minutes(int people);
