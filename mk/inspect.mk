# orrery inspect: its predictions and pictures.
orrery_SOURCES += src/cli/draw.c src/cli/draw.h src/cli/forecast.c src/cli/forecast.h \
	src/cli/rehearsal.c src/cli/rehearsal.h
script_tests += tests/test_inspect.sh
EXTRA_DIST += tests/test_inspect.py
