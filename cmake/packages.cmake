# What `cmake --install`, CPack and the wheel hold.

if(SKBUILD AND EDGEWISE_RUNTIME_ONLY)
  install(TARGETS edgewise_rt_shared LIBRARY DESTINATION edgewise_rt NAMELINK_SKIP)
  install(TARGETS edgewise-rt DESTINATION ${SKBUILD_SCRIPTS_DIR})
  install(FILES LICENSE DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
  return()
elseif(SKBUILD)
  install(PROGRAMS src/python/launcher.py RENAME edgewise DESTINATION ${SKBUILD_SCRIPTS_DIR})
  install(TARGETS edgewise edgewise_python DESTINATION edgewise)
  install(FILES ${PROJECT_BINARY_DIR}/python/edgewise/flags.py DESTINATION edgewise)
  install(DIRECTORY include/ DESTINATION edgewise/include)
  return()
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS edgewise_rt_shared edgewise_rt_static EXPORT targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(TARGETS edgewise-rt)
install(DIRECTORY src/board/edgewise_rt DESTINATION lib/python3/dist-packages
        PATTERN __pycache__ EXCLUDE)
install(DIRECTORY plugins DESTINATION ${CMAKE_INSTALL_DATADIR}/edgewise)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Edgewise)
install(EXPORT targets NAMESPACE Edgewise:: FILE EdgewiseTargets.cmake DESTINATION ${config_folder})
write_basic_package_version_file(EdgewiseConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/EdgewiseConfig.cmake ${PROJECT_BINARY_DIR}/EdgewiseConfigVersion.cmake
        DESTINATION ${config_folder})

# Relative to itself, so that it holds wherever the package is unpacked.
file(RELATIVE_PATH headers_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/edgewise.pc.in edgewise.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/edgewise.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(EDGEWISE_RUNTIME_ONLY)
  set(CPACK_PACKAGE_NAME libedgewise-rt)
  set(CPACK_DEBIAN_PACKAGE_CONFLICTS edgewise)
else()
  set(CPACK_PACKAGE_NAME edgewise)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "fonts-noto-core, fonts-noto-cjk")  # For class names.
  install(TARGETS edgewise)
  install(FILES src/cli/completion/edgewise.bash RENAME edgewise
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES src/cli/completion/edgewise.zsh RENAME _edgewise
          DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
  install(FILES src/cli/completion/edgewise.fish
          DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
  install(FILES README.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/edgewise)
  install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/edgewise
          PATTERN __pycache__ EXCLUDE)
endif()
install(FILES LICENSE RENAME copyright DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/${CPACK_PACKAGE_NAME})

set(CPACK_GENERATOR DEB)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ffmpeg)
set(CPACK_PACKAGE_CONTACT "The Edgewise project")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/cmake/triggers)
if(CMAKE_CROSSCOMPILING)
  string(REPLACE aarch64 arm64 CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.34), libstdc++6 (>= 12)" CACHE STRING "")
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
include(CPack)
