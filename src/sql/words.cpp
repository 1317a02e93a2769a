#include "sql/words.hpp"

#include "model/text.hpp"

namespace unknot::sql {

Words::Words(std::string_view list) {
  for (const std::string_view word : split(list, ' ')) piles_.at(pile_of(word)).push_back(word);
}

bool Words::has(std::string_view word) const {
  return !word.empty() &&
         std::ranges::any_of(piles_.at(pile_of(word)), [&](std::string_view known) {
           return equal_ignoring_case(known, word);
         });
}

bool is_reserved(std::string_view word) {
  static const Words reserved(
      "accessible add all alter analyze and as asc asensitive before between bigint binary blob "
      "both by call cascade case change char character check collate column condition constraint "
      "continue convert create cross cube cume_dist current_date current_role current_time "
      "current_timestamp current_user cursor database databases day_hour day_microsecond "
      "day_minute day_second dec decimal declare default delayed delete delete_domain_id "
      "dense_rank desc describe deterministic distinct distinctrow div do_domain_ids double drop "
      "dual each else elseif empty enclosed escaped except exists exit explain external false "
      "fetch first_value float float4 float8 for force foreign from fulltext function general "
      "generated get grant group grouping groups having high_priority hour_microsecond "
      "hour_minute hour_second if ignore ignore_domain_ids ignore_server_ids in index infile "
      "inner inout insensitive insert int int1 int2 int3 int4 int8 integer intersect interval into "
      "io_after_gtids io_before_gtids is iterate join json_table key keys kill lag last_value "
      "lateral lead leading leave left library like limit linear lines load localtime "
      "localtimestamp lock long longblob longtext loop low_priority manual master_bind "
      "master_heartbeat_period master_ssl_verify_server_cert match maxvalue mediumblob mediumint "
      "mediumtext middleint minute_microsecond minute_second mod modifies natural "
      "no_write_to_binlog not nth_value ntile null numeric of offset on optimize optimizer_costs "
      "option optionally or order out outer outfile over page_checksum parallel parse_vcol_expr "
      "partition percent_rank precision primary procedure purge qualify range rank read read_write "
      "reads real recursive ref_system_id references regexp release rename repeat replace require "
      "resignal restrict return returning revoke right rlike row row_number rows schema schemas "
      "second_microsecond select sensitive separator set show signal slow smallint spatial "
      "specific sql sql_big_result sql_calc_found_rows sql_small_result sqlexception sqlstate "
      "sqlwarning ssl starting stats_auto_recalc stats_persistent stats_sample_pages stored "
      "straight_join system table tablesample terminated then tinyblob tinyint tinytext to "
      "trailing trigger true undo union unique unlock unsigned update usage use using utc_date "
      "utc_time utc_timestamp values varbinary varchar varcharacter varying vector virtual when "
      "where while window with write xor year_month zerofill");
  return reserved.has(word);
}

bool is_built_in_function(std::string_view name) {
  static const Words functions(
      "abs acos add_months adddate addtime aes_decrypt aes_encrypt against all any any_value area "
      "asbinary ascii asin astext aswkb aswkt atan atan2 avg benchmark bin bin_to_uuid binary "
      "binlog_gtid_pos bit_and bit_count bit_length bit_or bit_xor boundary buffer cast ceil "
      "ceiling centroid char char_length character character_length charset chr coalesce "
      "coercibility collation column_add column_check column_create column_delete column_exists "
      "column_get column_json column_list compress concat concat_operator_oracle concat_ws "
      "connection_id contains conv convert convert_tz convexhull cos cot count crc32 crc32c "
      "crosses cume_dist curdate current_date current_role current_time current_timestamp "
      "current_user curtime database date date_add date_format date_sub datediff day dayname "
      "dayofmonth dayofweek dayofyear decode decode_histogram decode_oracle default degrees "
      "dense_rank des_decrypt des_encrypt dimension disjoint distance elt encode encrypt endpoint "
      "envelope equals exists exp export_set exteriorring extract extractvalue field find_in_set "
      "first_value floor format format_bytes format_pico_time found_rows from_base64 from_days "
      "from_unixtime from_vector geomcollection geomcollfromtext geomcollfromwkb "
      "geometrycollection geometrycollectionfromtext geometrycollectionfromwkb geometryfromtext "
      "geometryfromwkb geometryn geometrytype geomfromtext geomfromwkb get_format get_lock "
      "glength greatest group_concat grouping gtid_subset gtid_subtract hex hour icu_version if "
      "ifnull inet6_aton inet6_ntoa inet_aton inet_ntoa insert instr interiorringn intersects "
      "interval is_free_lock is_ipv4 is_ipv4_compat is_ipv4_mapped is_ipv6 is_used_lock is_uuid "
      "isclosed isempty isnull isring issimple kdf lag last_day last_insert_id last_value lastval "
      "lcase lead least left length lengthb linefromtext linefromwkb linestring "
      "linestringfromtext linestringfromwkb ln load_file localtime localtimestamp locate log "
      "log10 log2 lower lpad lpad_oracle ltrim ltrim_oracle make_set makedate maketime "
      "master_gtid_wait master_pos_wait match max mbrcontains mbrcoveredby mbrcovers mbrdisjoint "
      "mbrequal mbrequals mbrintersects mbroverlaps mbrtouches mbrwithin md5 median microsecond "
      "mid min minute mlinefromtext mlinefromwkb mod month monthname mpointfromtext mpointfromwkb "
      "mpolyfromtext mpolyfromwkb multilinestring multilinestringfromtext multilinestringfromwkb "
      "multipoint multipointfromtext multipointfromwkb multipolygon multipolygonfromtext "
      "multipolygonfromwkb name_const natural_sort_key nextval now nth_value ntile nullif "
      "numgeometries numinteriorrings numpoints nvl nvl2 oct octet_length old_password ord "
      "overlaps password percent_rank percentile_cont percentile_disc period_add period_diff pi "
      "point pointfromtext pointfromwkb pointn pointonsurface polyfromtext polyfromwkb polygon "
      "polygonfromtext polygonfromwkb position pow power ps_current_thread_id ps_thread_id "
      "quarter quote radians rand random_bytes rank regexp_instr regexp_like regexp_replace "
      "regexp_substr release_all_locks release_lock repeat replace replace_oracle reverse right "
      "roles_graphml round row_count row_number rownum rpad rpad_oracle rtrim rtrim_oracle schema "
      "schemas sec_to_time second session_user setval sformat sha sha1 sha2 sign sin sleep some "
      "soundex source_pos_wait space sqrt srid startpoint statement_digest statement_digest_text "
      "std stddev stddev_pop stddev_samp str_to_date strcmp string_to_vector subdate substr "
      "substr_oracle substring substring_index subtime sum sys_guid sysdate system_user tan time "
      "time_format time_to_sec timediff timestamp timestampadd timestampdiff to_base64 to_char "
      "to_days to_seconds to_vector touches trim trim_oracle truncate ucase uncompress "
      "uncompressed_length unhex unix_timestamp updatexml upper user utc_date utc_time "
      "utc_timestamp uuid uuid_short uuid_to_bin uuid_v4 uuid_v7 validate_password_strength value "
      "values var_pop var_samp variance vec_distance vec_distance_cosine vec_distance_euclidean "
      "vec_fromtext vec_totext vector_dim vector_to_string version wait_for_executed_gtid_set "
      "week weekday weekofyear weight_string within wsrep_last_seen_gtid wsrep_last_written_gtid "
      "wsrep_sync_wait_upto_gtid x y year yearweek");
  return functions.has(name) || equal_ignoring_case(name.substr(0, 5), "json_") ||
         equal_ignoring_case(name.substr(0, 3), "st_");
}

}  // namespace unknot::sql
