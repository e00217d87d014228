# In the place of vendors' libraries. tests/cli/stand_ins.py gives them their names and models.
foreach(name dnn hailort rknnrt ucp)
  add_library(stand_in_${name} MODULE)
  add_united_sources(stand_in_${name} ${name}.cpp network.cpp)
  target_include_directories(stand_in_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(stand_in_${name} PRIVATE edgewise_rt_shared)
endforeach()
