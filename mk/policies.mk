# Scheduling policies.

public_headers += include/orrery/policy.h

# The simulator compiles these too, against its own StarPU.
policy_sources = \
	src/runtime/environment.c src/runtime/environment.h \
	src/runtime/policies/adapter.c src/runtime/policies/adapter.h \
	src/runtime/policies/heteroprio.c \
	src/runtime/policies/links.c src/runtime/policies/links.h \
	src/runtime/policies/load.c \
	src/runtime/policies/outlook.c src/runtime/policies/outlook.h \
	src/runtime/policies/own.c \
	src/runtime/policies/survey.c src/runtime/policies/survey.h \
	src/runtime/policies/table.c src/runtime/policies/table.h \
	src/runtime/policies/timetable.c src/runtime/policies/timetable.h

library_sources += $(policy_sources) src/graph/announce.c src/graph/announce.h

EXTRA_DIST += bench/policies/held-out.txt bench/policies/judge.py bench/policies/tuning.txt

check_PROGRAMS += tests/test_policies tests/test_timetable
tests_test_policies_LDADD = tests/libsupport.la libworkloads.la liblab.la libinternal.la

plugin_flags = -module -avoid-version -shared -rpath /nowhere
check_LTLIBRARIES += examples/policy.la tests/mock_policy.la
examples_policy_la_LDFLAGS = $(plugin_flags)
tests_mock_policy_la_SOURCES = tests/mock_policy.c tests/mock_policy.h
tests_mock_policy_la_LDFLAGS = $(plugin_flags)

check_PROGRAMS += tests/test_plugins
tests_test_plugins_LDADD = $(tests_test_policies_LDADD)
