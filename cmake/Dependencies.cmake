# Every dependency is a system package; scripts/packages.sh lists Debian's names for them.
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tsl-robin-map REQUIRED)

# For libraries that ship no CMake package.
function(unknot_find name header library)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${name}_LIBRARY ${library} REQUIRED)
  add_library(system::${name} UNKNOWN IMPORTED)
  set_target_properties(system::${name} PROPERTIES
    IMPORTED_LOCATION "${${name}_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${${name}_INCLUDE_DIR}")
endfunction()

unknot_find(archive archive.h archive)
unknot_find(cctz cctz/time_zone.h cctz)
unknot_find(hiredis hiredis/hiredis.h hiredis)
unknot_find(jemalloc jemalloc/jemalloc.h jemalloc)
unknot_find(lz4 lz4.h lz4)
unknot_find(mysql cppconn/driver.h mysqlcppconn)
unknot_find(pcre2 pcre2.h pcre2-8)
unknot_find(pugixml pugixml.hpp pugixml)
unknot_find(utf8proc utf8proc.h utf8proc)
