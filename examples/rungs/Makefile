CXXFLAGS = -std=c++17 -O2 -g -pthread

all: shelf bare-pistache

shelf: LDLIBS = -lpistache -lsqlite3 -lcrypto

bare-pistache: pistache.cpp
	$(CXX) $(CXXFLAGS) $< -o $@ -lpistache
