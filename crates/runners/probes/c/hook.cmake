# CTest reads this before a build folder's tests. It puts faultloc's launcher in front of each test's command, and
# leaves all else to CTest. A ctest that one of the tests starts is left alone.
if(DEFINED faultloc_launcher OR DEFINED ENV{FAULTLOC_OWNER})
  return()
endif()
set(faultloc_launcher @LAUNCHER@)

# A job sets faultloc_order_NAME for each test that it wants, and faultloc_omits_others if it wants no more.
if(DEFINED ENV{FAULTLOC_JOB})
  include("$ENV{FAULTLOC_JOB}/tests.cmake" OPTIONAL)
endif()

function(add_test name program)
  set(order "${faultloc_order_${name}}")
  if(faultloc_omits_others AND NOT DEFINED "faultloc_order_${name}")
    return()
  endif()
  set(call "_add_test(\"\${name}\"")
  if(NOT program MATCHES "^NOT_AVAILABLE$")
    string(APPEND call " \"\${faultloc_launcher}\" @ROLE@ \"=\${order}\"")
  endif()
  # A list would lose the arguments that are empty or hold a semicolon.
  math(EXPR last "${ARGC} - 1")
  foreach(position RANGE 1 ${last})
    string(APPEND call " \"\${ARGV${position}}\"")
  endforeach()
  cmake_language(EVAL CODE "${call})")
endfunction()
