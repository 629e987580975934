CXX = hipcc

saxpy: saxpy.cpp
	$(CXX) $(CXXFLAGS) $< -o $@
