# CMake reads this after each project(). Once all targets are known, it puts FAULTLOC_LAUNCHER before their compilers.
# Setting CMAKE_C_COMPILER_LAUNCHER would not do, since many projects set that themselves.
if(NOT COMMAND faultloc_put_launcher_first)
  function(faultloc_put_launcher_first folder)
    get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
    foreach(target IN LISTS targets)
      foreach(property C_COMPILER_LAUNCHER CXX_COMPILER_LAUNCHER)
        get_property(own TARGET "${target}" PROPERTY ${property})
        set_property(TARGET "${target}" PROPERTY ${property} ${FAULTLOC_LAUNCHER} ${own})
      endforeach()
    endforeach()
    get_property(subfolders DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
    foreach(subfolder IN LISTS subfolders)
      faultloc_put_launcher_first("${subfolder}")
    endforeach()
  endfunction()

  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL faultloc_put_launcher_first "${CMAKE_SOURCE_DIR}")
endif()

# This file has taken the place of these.
foreach(faultloc_file IN LISTS FAULTLOC_PROJECT_INCLUDE)
  include("${faultloc_file}")
endforeach()
