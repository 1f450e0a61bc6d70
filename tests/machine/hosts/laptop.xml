<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
 <object type="Machine" os_index="0" cpuset="0x55550303,0x03030303" complete_cpuset="0x55550303,0x03030303" allowed_cpuset="0x55550303,0x03030303" nodeset="0x00000001" complete_nodeset="0x00000001" allowed_nodeset="0x00000001" gp_index="1">
  <info name="Architecture" value="x86_64"/>
  <object type="Package" os_index="0" cpuset="0x55550303,0x03030303" complete_cpuset="0x55550303,0x03030303" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="139">
   <info name="CPUVendor" value="GenuineIntel"/>
   <info name="CPUFamilyNumber" value="6"/>
   <info name="CPUModelNumber" value="154"/>
   <info name="CPUModel" value="12th Gen Intel(R) Core(TM) i7-12700H"/>
   <object type="NUMANode" os_index="0" cpuset="0x55550303,0x03030303" complete_cpuset="0x55550303,0x03030303" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="140" local_memory="1073741824">
    <page_type size="4096" count="262144"/>
   </object>
   <object type="L3Cache" cpuset="0x55550303,0x03030303" complete_cpuset="0x55550303,0x03030303" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="138" cache_size="25165824" depth="3" cache_linesize="64" cache_associativity="0" cache_type="0">
    <object type="L2Cache" cpuset="0x00000003" complete_cpuset="0x00000003" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="18" cache_size="1310720" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000003" complete_cpuset="0x00000003" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="5" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="0" cpuset="0x00000003" complete_cpuset="0x00000003" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="4">
       <object type="PU" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="2"/>
       <object type="PU" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="3"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000300" complete_cpuset="0x00000300" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="35" cache_size="1310720" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000300" complete_cpuset="0x00000300" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="22" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="4" cpuset="0x00000300" complete_cpuset="0x00000300" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="21">
       <object type="PU" os_index="8" cpuset="0x00000100" complete_cpuset="0x00000100" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="19"/>
       <object type="PU" os_index="9" cpuset="0x00000200" complete_cpuset="0x00000200" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="20"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00030000" complete_cpuset="0x00030000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="52" cache_size="1310720" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00030000" complete_cpuset="0x00030000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="39" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="8" cpuset="0x00030000" complete_cpuset="0x00030000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="38">
       <object type="PU" os_index="16" cpuset="0x00010000" complete_cpuset="0x00010000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="36"/>
       <object type="PU" os_index="17" cpuset="0x00020000" complete_cpuset="0x00020000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="37"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x03000000" complete_cpuset="0x03000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="69" cache_size="1310720" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x03000000" complete_cpuset="0x03000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="56" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="12" cpuset="0x03000000" complete_cpuset="0x03000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="55">
       <object type="PU" os_index="24" cpuset="0x01000000" complete_cpuset="0x01000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="53"/>
       <object type="PU" os_index="25" cpuset="0x02000000" complete_cpuset="0x02000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="54"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000003,0x0" complete_cpuset="0x00000003,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="86" cache_size="1310720" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000003,0x0" complete_cpuset="0x00000003,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="73" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="16" cpuset="0x00000003,0x0" complete_cpuset="0x00000003,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="72">
       <object type="PU" os_index="32" cpuset="0x00000001,0x0" complete_cpuset="0x00000001,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="70"/>
       <object type="PU" os_index="33" cpuset="0x00000002,0x0" complete_cpuset="0x00000002,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="71"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000300,0x0" complete_cpuset="0x00000300,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="103" cache_size="1310720" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000300,0x0" complete_cpuset="0x00000300,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="90" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="20" cpuset="0x00000300,0x0" complete_cpuset="0x00000300,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="89">
       <object type="PU" os_index="40" cpuset="0x00000100,0x0" complete_cpuset="0x00000100,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="87"/>
       <object type="PU" os_index="41" cpuset="0x00000200,0x0" complete_cpuset="0x00000200,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="88"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00550000,0x0" complete_cpuset="0x00550000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="120" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00010000,0x0" complete_cpuset="0x00010000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="107" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="24" cpuset="0x00010000,0x0" complete_cpuset="0x00010000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="106">
       <object type="PU" os_index="48" cpuset="0x00010000,0x0" complete_cpuset="0x00010000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="104"/>
      </object>
     </object>
     <object type="L1Cache" cpuset="0x00040000,0x0" complete_cpuset="0x00040000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="111" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="25" cpuset="0x00040000,0x0" complete_cpuset="0x00040000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="110">
       <object type="PU" os_index="50" cpuset="0x00040000,0x0" complete_cpuset="0x00040000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="108"/>
      </object>
     </object>
     <object type="L1Cache" cpuset="0x00100000,0x0" complete_cpuset="0x00100000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="115" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="26" cpuset="0x00100000,0x0" complete_cpuset="0x00100000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="114">
       <object type="PU" os_index="52" cpuset="0x00100000,0x0" complete_cpuset="0x00100000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="112"/>
      </object>
     </object>
     <object type="L1Cache" cpuset="0x00400000,0x0" complete_cpuset="0x00400000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="119" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="27" cpuset="0x00400000,0x0" complete_cpuset="0x00400000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="118">
       <object type="PU" os_index="54" cpuset="0x00400000,0x0" complete_cpuset="0x00400000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="116"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x55000000,0x0" complete_cpuset="0x55000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="137" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x01000000,0x0" complete_cpuset="0x01000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="124" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="28" cpuset="0x01000000,0x0" complete_cpuset="0x01000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="123">
       <object type="PU" os_index="56" cpuset="0x01000000,0x0" complete_cpuset="0x01000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="121"/>
      </object>
     </object>
     <object type="L1Cache" cpuset="0x04000000,0x0" complete_cpuset="0x04000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="128" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="29" cpuset="0x04000000,0x0" complete_cpuset="0x04000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="127">
       <object type="PU" os_index="58" cpuset="0x04000000,0x0" complete_cpuset="0x04000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="125"/>
      </object>
     </object>
     <object type="L1Cache" cpuset="0x10000000,0x0" complete_cpuset="0x10000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="132" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="30" cpuset="0x10000000,0x0" complete_cpuset="0x10000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="131">
       <object type="PU" os_index="60" cpuset="0x10000000,0x0" complete_cpuset="0x10000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="129"/>
      </object>
     </object>
     <object type="L1Cache" cpuset="0x40000000,0x0" complete_cpuset="0x40000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="136" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="31" cpuset="0x40000000,0x0" complete_cpuset="0x40000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="135">
       <object type="PU" os_index="62" cpuset="0x40000000,0x0" complete_cpuset="0x40000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="133"/>
      </object>
     </object>
    </object>
   </object>
  </object>
 </object>
</topology>
